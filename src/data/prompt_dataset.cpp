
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

// These stand in for a dataset. Some have several sentences, so that the first comes early.
constexpr std::array built_in_sentences = {
    "The robot has reached the loading bay, and is waiting for your next command.",
    "Good morning. The battery is at 85 percent, which will last until this evening.",
    "Would you like me to read the message again?",
    "A person is standing at the front door. Shall I open it?",
    "Turn left at the next junction, and then keep to the right for two miles.",
    "Be careful! The floor ahead is wet, so I will slow down.",
    "The weather will stay cloudy, with a few showers and a gentle breeze from the north.",
    "I could not find that object. Please show me where you usually put it.",
    "Your order will arrive on Thursday, just after lunch.",
    "Each picture is checked for people, vehicles and animals before it is stored.",
    "The inspection is finished. Three boxes were damaged, and one is missing.",
    "Thank you, and enjoy the rest of your journey."};

Sample entry_sample(const std::string& noun, int64_t number, const std::string& text) {
  return {.name = fmt::format("{}-{:04}", noun, number), .inputs = {text_value, text}};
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
    if (cells.size() > usable_width(header, index)) {
      throw InputError("{}: this row has more cells than the header; put its text in quotes",
                       reader.where());
    }
    if (index < cells.size() && !visit(cells[index], reader.where())) break;
  }
}

// `noun` is what messages and the samples' names call an entry.
void read_entries(const Parameters& parameters, const std::string& noun, const Texts& columns,
                  const SampleVisitor& visit) {
  const fs::path file = parameters.get<std::string>("dataset_root");
  const std::string extension = extension_of(file);
  const auto column = parameters.find<std::string>("column");
  int64_t count = 0;
  const auto take = [&](const std::string& prompt, const std::string& where) {
    if (prompt.size() > max_prompt_bytes)
      throw InputError("{}: a {} has at most {} bytes", where, noun, max_prompt_bytes);
    if (!is_utf8(prompt)) throw InputError("{}: this is not UTF-8; save the file as that", where);
    return prompt.empty() || visit(entry_sample(noun, ++count, prompt));
  };
  if (extension == ".csv" || extension == ".tsv") {
    read_prompt_table(file, column ? Texts{*column} : columns, take);
  } else if (column) {
    throw InputError("column is for a .csv or .tsv file, not for {}", file.string());
  } else if (extension == ".json" || extension == ".jsonl") {
    throw InputError("{} is JSON; give a {} on each line, or a table", file.string(), noun);
  } else {
    read_prompt_lines(file, take);
  }
  if (count == 0) throw InputError("{} has no {}s", file.string(), noun);
}

void read_prompts(const Parameters& parameters, const SampleVisitor& visit) {
  read_entries(parameters, "prompt", {"prompt", "caption"}, visit);
}

void read_sentences(const Parameters& parameters, const SampleVisitor& visit) {
  if (parameters.has("dataset_root"))
    return read_entries(parameters, "text", {"text", "sentence", "transcript"}, visit);
  int64_t count = 0;
  for (const char* text : built_in_sentences) {
    if (!visit(entry_sample("text", ++count, text))) return;
  }
}

DatasetType entry_dataset(BlockType block, SampleReader read, Content content) {
  append(block.parameters, selection_parameters(1));
  std::erase_if(block.parameters, [](const auto& spec) { return spec.name == "split_seed"; });
  const auto prepare = [](Parameters& parameters, Progress& progress) {
    if (parameters.has("dataset_root")) fetch_root_or_file(parameters, progress);
  };
  return {
      std::move(block), std::move(read), prepare, content, true, {{text_value, ValueKind::text}}};
}

}  // namespace

std::string prompt_name(int64_t number) { return entry_sample("prompt", number, "").name; }

DatasetType prompt_dataset() {
  const ParameterSpecs own = {
      root_parameter("A text file with a prompt on each line, or a .csv or .tsv file."),
      {"column", ValueType::text, "The table's column. By default `prompt` or `caption`."}};
  return entry_dataset({"PromptDataset", "Prompts for a text-to-image model.", own}, read_prompts,
                       Content::prompts);
}

DatasetType sentence_dataset() {
  const ParameterSpecs own = {
      {"dataset_root", ValueType::location,
       "A file with a text on each line, or a .csv or .tsv file. By default 12 built-in texts."},
      {"column", ValueType::text,
       "The table's column. By default `text`, `sentence` or `transcript`."}};
  return entry_dataset({"SentenceDataset", "Texts for a text-to-speech model.", own},
                       read_sentences, Content::sentences);
}

}  // namespace headroom
