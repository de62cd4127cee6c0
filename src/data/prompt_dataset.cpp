
#include "base/text.h"
#include "base/unicode.h"
#include "data/csv_reader.h"
#include "data/folders.h"

namespace headroom {
namespace {

// Takes a prompt and its "file:line", and returns whether to go on.
using PromptVisitor = std::function<bool(const std::string&, const std::string&)>;

constexpr size_t max_prompt_list_bytes = 64 * mebibyte;
constexpr size_t max_prompt_bytes = 16'384;
// In a table of one column, commas and semicolons are the prompt's own.
constexpr char no_separator = '\x1f';

void check_prompt(const std::string& prompt, const std::string& where) {
  if (prompt.size() > max_prompt_bytes)
    throw InputError("{}: a prompt has at most {} bytes", where, max_prompt_bytes);
  if (!is_utf8(prompt)) throw InputError("{}: this is not UTF-8; save the file as that", where);
}

void read_prompt_lines(const fs::path& file, const PromptVisitor& visit) {
  int64_t number = 0;
  for (const std::string& line : read_text_lines(file, max_prompt_list_bytes)) {
    if (!visit(std::string(trim(line)), fmt::format("{}:{}", file.string(), ++number))) return;
  }
}

void read_prompt_table(const fs::path& file, const Texts& names, const PromptVisitor& visit) {
  const auto column_in = [&](const Texts& row) -> size_t {
    return std::ranges::find_first_of(row, names, {}, lower, lower) - row.begin();
  };
  const auto is_header = [&](const Texts& row) { return column_in(row) < row.size(); };
  auto separator =
      find_separator(file, extension_of(file) == ".tsv" ? "\t;" : ",;\t",
                     [&](const Texts& row) { return row.size() > 1 && is_header(row); });
  if (!separator) separator = find_separator(file, {&no_separator, 1}, is_header);
  if (!separator) {
    throw InputError("{} has no header with the column '{}'; name yours in dataset.column",
                     file.string(), join(names, "' or '"));
  }
  CsvReader reader(file, *separator);
  Texts header;
  while (reader.next(header) && !is_header(header)) {
  }
  const size_t index = column_in(header);
  for (Texts cells; reader.next(cells);) {
    while (cells.back().empty()) cells.pop_back();
    if (cells.size() > header.size()) {
      throw InputError("{}: this row has more cells than the header; put its prompt in quotes",
                       reader.where());
    }
    if (index < cells.size() && !visit(cells[index], reader.where())) break;
  }
}

void read_prompts(const Parameters& parameters, const SampleVisitor& visit) {
  const fs::path file = parameters.get<std::string>("dataset_root");
  const std::string extension = extension_of(file);
  const auto column = parameters.find<std::string>("column");
  int64_t count = 0;
  const auto take = [&](const std::string& prompt, const std::string& where) {
    check_prompt(prompt, where);
    return prompt.empty() || visit({.name = prompt_name(++count), .inputs = {text_value, prompt}});
  };
  if (extension == ".csv" || extension == ".tsv") {
    read_prompt_table(file, column ? Texts{*column} : Texts{"prompt", "caption"}, take);
  } else if (column) {
    throw InputError("column is for a .csv or .tsv file, not for {}", file.string());
  } else if (extension == ".json" || extension == ".jsonl") {
    throw InputError("{} is JSON; give a prompt on each line, or a table", file.string());
  } else {
    read_prompt_lines(file, take);
  }
  if (count == 0) throw InputError("{} has no prompts", file.string());
}

}  // namespace

std::string prompt_name(int64_t number) { return fmt::format("prompt-{:04}", number); }

DatasetType prompt_dataset() {
  const ParameterSpecs own = {
      root_parameter("A text file with a prompt on each line, or a .csv or .tsv file."),
      {"column", ValueType::text, "The table's column. By default `prompt` or `caption`."}};
  ParameterSpecs selection = selection_parameters(1);
  std::erase_if(selection, [](const ParameterSpec& spec) { return spec.name == "split_seed"; });
  return {{"PromptDataset", "Prompts for a text-to-image model.", own + selection},
          read_prompts,
          fetch_root_or_file,
          Content::prompts,
          true,
          {{text_value, ValueKind::text}}};
}

}  // namespace headroom
