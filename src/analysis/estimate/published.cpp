#include "analysis/estimate/published.h"

#include "base/embedded.h"
#include "base/files.h"

namespace headroom {
namespace {

std::string letters_and_digits(std::string_view name) {
  std::string plain = lower(name);
  std::erase_if(plain, [](unsigned char c) { return std::isalnum(c) == 0; });
  return plain;
}

// "models/yolo11n_fp16.engine" and "timm/resnet50.a1_in1k" name a model. "yolo11n-seg.onnx" is
// another one than yolo11n, so only words that tell the precision, the size or the weights may
// follow.
bool names(const std::string& path, const std::string& model) {
  static const Texts harmless = {"fp32", "fp16", "int8", "half", "onnx", "engine", "plan", "trt",
                                 "pt",   "sim",  "in1k", "a1",   "tv",   "b1",     "640",  "224"};
  std::string name = lower(fs::path(path).filename().string());
  std::ranges::replace_if(name, [](char c) { return c == '.' || c == '-' || c == '_'; }, ' ');
  Texts parts = words(name);
  while (!parts.empty() && letters_and_digits(join(parts, "")) != model) {
    if (!contains(harmless, parts.back())) return false;
    parts.pop_back();
  }
  return !parts.empty();
}

Texts model_files(const Record& record) {
  Texts files;
  for (const auto* model : {&record.original, &record.model}) {
    if (*model) files.push_back((*model)->source);
  }
  if (!record.request) return files;
  for (const std::string& word : words(record.request->command.value_or(""))) {
    if (!word.starts_with("--") || word.starts_with("--onnx=") || word.starts_with("--loadEngine="))
      files.push_back(word.substr(word.find('=') + 1));
  }
  return files;
}

Text input_size(const Record& record) {
  if (!record.model || record.model->inputs.size() != 1) return {};
  const Shape& shape = record.model->inputs[0].shape;
  return shape.size() == 4 ? fmt::format("{}x{}x{}", shape[1], shape[2], shape[3]) : "";
}

}  // namespace

std::vector<PublishedFigure> published_figures_for(const Record& record) {
  std::vector<PublishedFigure> figures;
  const Texts files = model_files(record);
  const Text size = input_size(record);
  if (!record.platform || files.empty()) return figures;
  const Texts lines = split(embedded_file("src/analysis/estimate/published.tsv"), '\n');
  const Texts header = split(lines[0], '\t');
  for (const std::string& line : lines) {
    const Texts cells = split(line, '\t');
    if (cells.size() != header.size()) continue;
    const auto cell = [&](const char* name) { return cells.at(index_in(header, name)); };
    if (cell("board") != record.platform->name || cell("runtime") != "tensorrt" ||
        cell("batch") != "1" || cell("includes") == "end to end" || (size && size != cell("input")))
      continue;
    const std::string model = letters_and_digits(cell("model"));
    if (none_of(files, [&](const std::string& file) { return names(file, model); })) continue;
    const double value = parse_number(cell("value")).value();
    Texts conditions = {cell("includes"), cell("power_mode"), cell("software")};
    std::erase(conditions, "");
    figures.push_back({cell("model"), cell("input"), cell("precision"),
                       cell("metric") == "fps" ? 1e3 / value : value, join(conditions, "; "),
                       cell("source")});
  }
  return figures;
}

}  // namespace headroom
