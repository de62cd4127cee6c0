#include <cstring>
#include <map>

#include "base/mapping.h"
#include "base/resource/archive.h"
#include "model/formats.h"
#include "model/onnx/onnx.h"
#include "tasks/detection/detection.h"
#include "tasks/hub_config.h"

namespace headroom {
namespace {

// Some ten thousand names.
constexpr size_t max_metadata_bytes = mebibyte / 4;

void limit_metadata(size_t bytes, const fs::path& model) {
  if (bytes > max_metadata_bytes)
    throw InputError("the metadata of {} has over {} bytes", model.string(), max_metadata_bytes);
}

// Takes a Python string from the front of `text`, and gives it as JSON's.
std::string take_string(std::string_view& text) {
  std::string json = "\"";
  size_t at = 1;
  for (; at < text.size() && text[at] != text[0]; ++at) {
    if (text[at] != '\\' || at + 1 == text.size()) {
      json += text[at] == '"' ? "\\\"" : text.substr(at, 1);
    } else {
      const char code = text[++at];
      json += code == '\'' ? "'" : code == 'x' ? "\\u00" : std::string{'\\', code};
    }
  }
  text.remove_prefix(std::min(at + 1, text.size()));
  return json + '"';
}

// In ONNX, each value is as Python prints it.
Json parse_python(std::string_view text, const std::string& origin) {
  const std::map<std::string_view, std::string_view> spellings = {
      {"True", "true"}, {"False", "false"}, {"None", "null"}, {"(", "["}, {")", "]"}};
  std::string json;
  while (!text.empty()) {
    if (text[0] == '\'' || text[0] == '"') {
      json += take_string(text);
      continue;
    }
    const auto word = text.substr(0, std::max<size_t>(1, text.find_first_of("'\"{}[](),: ")));
    text.remove_prefix(word.size());
    if (text.starts_with(':')) {
      json += fmt::format("\"{}\"", word);
    } else {
      json += spellings.contains(word) ? spellings.at(word) : word;
    }
  }
  return parse_json(json, origin);
}

Json metadata_of_onnx(const fs::path& model) {
  Json metadata = Json::object();
  for (const auto& [key, value] : read_onnx_metadata(model)) {
    if (key == "task") metadata[key] = value;
    // The other arguments may be any of Python's objects.
    if (key == "args") metadata[key] = {{"nms", contains(value, "'nms': True")}};
    if (!contains(words("names imgsz kpt_shape end2end"), key)) continue;
    limit_metadata(value.size(), model);
    metadata[key] = parse_python(value, fmt::format("'{}' in {}", key, model.string()));
  }
  return metadata;
}

// A little-endian length, and that many bytes of JSON, stand before the engine.
Json metadata_of_engine(std::string_view bytes, const fs::path& model) {
  uint32_t length = 0;
  if (bytes.size() <= sizeof length || bytes[sizeof length] != '{') return Json::object();
  std::memcpy(&length, bytes.data(), sizeof length);
  if (length > bytes.size() - sizeof length) return Json::object();
  limit_metadata(length, model);
  return parse_json(bytes.substr(sizeof length, length), "the metadata of " + model.string());
}

Json metadata_of_zip(const fs::path& model, std::string_view entry) {
  return parse_json(read_zip_entry(model, entry, max_metadata_bytes).value_or("{}"),
                    "the metadata of " + model.string());
}

bool has_class_names(const Parameters& wrapper) {
  return !wrapper.get<Json>("class_names").empty() || wrapper.has("class_names_file");
}

// `test` runs a compiled file, which has lost what the scenario's own model says.
Json find_yolo_metadata(const FetchedModel& model, const Parameters& wrapper) {
  Json metadata = read_ultralytics_metadata(model.file, model.info.format);
  const fs::path original = parse_resource(wrapper.get<std::string>("model_path")).path;
  if (!metadata.empty() || original.extension() != ".onnx" || !fs::exists(original))
    return metadata;
  return read_ultralytics_metadata(original, onnx_format);
}

void adopt_ultralytics(const FetchedModel& model, Parameters& wrapper) {
  const Json metadata = find_yolo_metadata(model, wrapper);
  const auto adopt = [&](const char* name, const Json& value) {
    if (wrapper.has(name) && wrapper.get<Json>(name) != value) {
      throw InputError("the metadata of {} says that its {} is {}, and the preset's is {}",
                       model.info.source, name, dump_json(value),
                       dump_json(wrapper.get<Json>(name)));
    }
    wrapper.set(name, value);
  };
  if (metadata.contains("task")) {
    const std::string head = metadata["task"];
    if (head != "detect" && head != "segment" && head != "pose") {
      throw InputError("{} is for the task '{}', and Headroom reads detect, segment and pose",
                       model.info.source, head);
    }
    adopt("head", head);
  }
  if (metadata.contains("kpt_shape")) adopt("keypoint_shape", metadata["kpt_shape"].get<Shape>());
  // Older exports leave the key out, and then the outputs' shape tells.
  if (metadata.value("args", Json::object()).value("nms", Json()) == true) {
    adopt("end_to_end", true);
  } else if (metadata.contains("end2end")) {
    adopt("end_to_end", metadata["end2end"].get<bool>());
  }
  if (metadata.contains("imgsz") && !wrapper.has("input_size")) {
    const auto size = metadata["imgsz"].get<Shape>();
    if (!size.empty()) wrapper.set("input_size", size);
  }
  if (metadata.contains("names") && !has_class_names(wrapper))
    wrapper.set("class_names", names_in_order(metadata["names"]));
}

}  // namespace

Json read_ultralytics_metadata(const fs::path& model, const std::string& format) {
  if (format == torchscript_format) return metadata_of_zip(model, "/extra/config.txt");
  if (format == litert_format) return metadata_of_zip(model, "metadata.json");
  if (format == onnx_format) return metadata_of_onnx(model);
  if (format != tensorrt_format) return Json::object();
  return metadata_of_engine(Mapping::read_only(model).view(), model);
}

void adopt_ultralytics_metadata(const FetchedModel& model, ModelSetup& setup, Progress& progress) {
  adopt_ultralytics(model, setup.model_wrapper.parameters);
  if (!has_class_names(setup.model_wrapper.parameters) && !has_random_weights(setup))
    progress.note(
        "The model does not name its classes. Unless they are COCO's, set "
        "model_wrapper.class_names.");
}

}  // namespace headroom
