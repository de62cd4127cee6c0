
#include "base/text.h"
#include "data/folders.h"

namespace headroom {
namespace {

constexpr size_t max_text_bytes = 64 * mebibyte;

// A carriage return would be a token of its own, and change the perplexity.
std::string running_text(const fs::path& file) {
  Texts lines = read_text_lines(file, max_text_bytes);
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  return join(lines, "\n");
}

std::vector<fs::path> text_files_under(const fs::path& folder) {
  auto files =
      files_under(folder, [](const fs::path& file) { return extension_of(file) == ".txt"; });
  if (files.empty()) throw InputError("{} holds no .txt file", folder.string());
  return files;
}

void read_texts(const Parameters& parameters, const SampleVisitor& visit) {
  const fs::path root = parameters.get<std::string>("dataset_root");
  size_t bytes = 0;
  for (const fs::path& file : fs::is_directory(root) ? text_files_under(root) : std::vector{root}) {
    const std::string text = running_text(file);
    if (text.empty()) throw InputError("{} holds no text", file.string());
    bytes += text.size();
    if (bytes > max_text_bytes)
      throw InputError("the texts in {} are over 64 MiB together", root.string());
    if (!visit({.name = file.filename(), .file = file, .inputs = {text_value, text}})) return;
  }
}

}  // namespace

DatasetType text_dataset() {
  return {{"TextDataset",
           "Running text, for a language model's perplexity.",
           {root_parameter("A UTF-8 file, or a folder or archive of .txt files.")}},
          read_texts,
          fetch_root_or_file,
          Content::text,
          true,
          {{text_value, ValueKind::text}}};
}

std::string whole_text(const Block& dataset) {
  std::string text;
  for_each_sample(dataset, [&](const Sample& sample) {
    text.append(text.empty() ? "" : "\n\n").append(sample.inputs.get<std::string>(text_value));
    return true;
  });
  return text;
}

}  // namespace headroom
