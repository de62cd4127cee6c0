#include "data/labelled_text_dataset.h"

#include "base/text.h"
#include "base/unicode.h"
#include "data/csv_reader.h"
#include "data/folders.h"

namespace headroom {
namespace {

struct TextColumns {
  size_t text = 0;
  size_t label = 0;
  std::optional<size_t> pair;
};

std::optional<TextColumns> text_columns_in(const Texts& row, const Parameters& parameters) {
  const auto column = [&](const char* parameter, Texts names) -> std::optional<size_t> {
    if (parameters.has(parameter)) names = {parameters.get<std::string>(parameter)};
    const auto found = std::ranges::find_first_of(row, names, {}, folded, folded);
    return found != row.end() ? std::optional<size_t>(found - row.begin()) : std::nullopt;
  };
  const auto text = column("text_column", {"text", "sentence", "sentence1", "premise"});
  const auto label = column("label_column", {"label", "class", "category", "target"});
  const auto pair = column("pair_column", {"text_pair", "sentence2", "hypothesis"});
  if (!text || !label || (!pair && parameters.has("pair_column"))) return {};
  return TextColumns{*text, *label, pair};
}

void read_labelled_texts(const Parameters& parameters, const SampleVisitor& visit) {
  const fs::path file = parameters.get<std::string>("dataset_root");
  const auto separator = find_separator(
      file, ",;\t", [&](const Texts& row) { return text_columns_in(row, parameters).has_value(); });
  if (!separator) {
    throw InputError(
        "{} has no header with the columns 'text' and 'label'; name yours in dataset.text_column, "
        "label_column and pair_column",
        file.string());
  }
  CsvReader reader(file, *separator);
  Texts header;
  while (reader.next(header) && !text_columns_in(header, parameters)) {
  }
  const auto [text, label, pair] = text_columns_in(header, parameters).value();
  int64_t count = 0;
  for (Texts row; reader.next(row);) {
    if (row == header) continue;
    while (row.back().empty()) row.pop_back();
    // An unquoted separator in a text would move its end into the label.
    if (row.size() > header.size())
      throw InputError("{}: the row has more cells than the header; put its text in quotes",
                       reader.where());
    row.resize(header.size());
    if (row[text].empty() || row[label].empty())
      throw InputError("{}: the row has no {}", reader.where(),
                       row[text].empty() ? "text" : "label");
    if (!all_of(row, is_utf8))
      throw InputError("{}: this is not UTF-8; save the file as that", reader.where());
    Sample sample{.name = fmt::format("row {}", ++count),
                  .label = row[label],
                  .inputs = {text_value, row[text]}};
    if (pair) sample.inputs[text_pair_value] = row[*pair];
    if (!visit(sample)) return;
  }
  if (count == 0) throw InputError("{} has no texts", file.string());
}

}  // namespace

DatasetType labelled_text_dataset() {
  const ParameterSpecs own = {
      root_parameter("A .csv or .tsv file with a header."),
      {"text_column", ValueType::text, "The heading of the texts, if it is not text or sentence."},
      {"pair_column", ValueType::text,
       "The heading of each pair's second text, if it is not text_pair or sentence2."},
      {"label_column", ValueType::text, "The heading of the labels, if it is not label or class."}};
  DatasetType type{
      {std::string(labelled_texts.usual_dataset),
       "A table of texts, or pairs of texts, and their labels.", own + selection_parameters(1)},
      read_labelled_texts,
      fetch_root_or_file,
      labelled_texts};
  type.values = {{text_value, ValueKind::text}, {text_pair_value, ValueKind::text, true}};
  return type;
}

}  // namespace headroom
