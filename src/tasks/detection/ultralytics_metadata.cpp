#include "tasks/detection/ultralytics_metadata.h"

#include <cstring>
#include <map>

#include "base/mapping.h"
#include "base/resource/zip_entry.h"
#include "base/text.h"
#include "model/formats.h"
#include "model/onnx/onnx.h"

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
    if (std::ranges::count(words("names imgsz kpt_shape end2end"), key) == 0) continue;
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

}  // namespace

Json read_ultralytics_metadata(const fs::path& model, const std::string& format) {
  if (format == torchscript_format) return metadata_of_zip(model, "/extra/config.txt");
  if (format == litert_format) return metadata_of_zip(model, "metadata.json");
  if (format == onnx_format) return metadata_of_onnx(model);
  if (format != tensorrt_format) return Json::object();
  return metadata_of_engine(Mapping::read_only(model).view(), model);
}

}  // namespace headroom
