#include <cstring>
#include <map>
#include <regex>

#include "base/mapping.h"
#include "base/resource/archive.h"
#include "model/formats.h"
#include "model/onnx/onnx.h"
#include "runtime/registry.h"
#include "tasks/class_names.h"
#include "tasks/hub_config.h"
#include "tasks/ultralytics.h"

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

// A checkpoint is a zip file that starts with its pickle, which names the model's class.
Text task_of_checkpoint(const fs::path& file) {
  const Mapping mapping = Mapping::read_only(file);
  const std::string_view pickle = mapping.view().substr(0, 4 * mebibyte);
  for (const auto& [task, name] : {std::pair("detect", "Detection"),
                                   {"segment", "Segmentation"},
                                   {"pose", "Pose"},
                                   {"obb", "OBB"},
                                   {"classify", "Classification"},
                                   {"semantic", "SemanticSegmentation"},
                                   {"depth", "Depth"}}) {
    if (contains(pickle, fmt::format("ultralytics.nn.tasks\n{}Model\n", name))) return task;
  }
  return {};
}

// Ultralytics names its releases so, as in yolo11n-seg.pt.
Text task_of_release(const std::string& name) {
  std::smatch parts;
  if (!name.starts_with("yolo") ||
      !std::regex_match(name, parts,
                        std::regex(R"(yolo(?:v8|v9|v10|1\d|2\d)[a-z](-\w+)?\.(pt|onnx))")))
    return {};
  const std::map<std::string, std::string> tasks = {
      {"", "detect"},       {"-seg", "segment"},  {"-pose", "pose"},  {"-obb", "obb"},
      {"-cls", "classify"}, {"-sem", "semantic"}, {"-depth", "depth"}};
  const auto* task = find_value(tasks, parts[1].str());
  return task != nullptr ? *task : Text();
}

}  // namespace

Json read_ultralytics_metadata(const fs::path& model, const std::string& format) {
  if (format == torchscript_format) return metadata_of_zip(model, "/extra/config.txt");
  if (format == litert_format) return metadata_of_zip(model, "metadata.json");
  if (format == onnx_format) return metadata_of_onnx(model);
  if (format != tensorrt_format) return Json::object();
  return metadata_of_engine(Mapping::read_only(model).view(), model);
}

Text ultralytics_task(const ModelFolder& folder) {
  const Resource& model = folder.model();
  if (model.is_remote()) return task_of_release(model.file_name());
  const RuntimeType* runtime = runtime_for(model.file_name());
  if (runtime == nullptr || !fs::is_regular_file(model.path)) return {};
  try {
    if (runtime->format == torchscript_format && is_pickle(model.path))
      return task_of_checkpoint(model.path);
    const Json metadata = read_ultralytics_metadata(model.path, runtime->format);
    const bool is_theirs = metadata.contains("imgsz") && metadata.contains("task");
    return is_theirs ? metadata["task"].get<std::string>() : Text();
  } catch (const InputError&) {
    // Whatever opens the file says what is wrong with it.
    return {};
  }
}

// `test` runs a compiled file, which has lost what the scenario's own model says.
Json find_ultralytics_metadata(const FetchedModel& model, const Parameters& wrapper) {
  if (!fs::is_regular_file(model.file)) return Json::object();
  Json metadata = read_ultralytics_metadata(model.file, model.info.format);
  const fs::path original =
      parse_resource(wrapper.find<std::string>("model_path").value_or("")).path;
  if (!metadata.empty() || original.extension() != ".onnx" || !fs::exists(original))
    return metadata;
  return read_ultralytics_metadata(original, onnx_format);
}

void adopt_ultralytics_basics(const FetchedModel& model, ModelSetup& setup,
                              Progress& /*progress*/) {
  Parameters& wrapper = setup.model_wrapper.parameters;
  const Json metadata = find_ultralytics_metadata(model, wrapper);
  if (metadata.contains("imgsz") && !wrapper.has("input_size")) {
    const auto size = metadata["imgsz"].get<Shape>();
    if (!size.empty()) wrapper.set("input_size", size);
  }
  if (!metadata.contains("names") || !lacks_class_names(wrapper)) return;
  Texts names = names_in_order(metadata["names"]);
  // A semantic model of one class tells it from the background.
  if (names.size() == 1 && metadata.value("task", "") == "semantic")
    names.insert(names.begin(), "background");
  wrapper.set("class_names", names);
}

}  // namespace headroom
