#include "data/labelled_text_dataset.h"

#include "base/unicode.h"
#include "data/csv_reader.h"
#include "data/folders.h"
#include "data/json_lines.h"

namespace headroom {
namespace {

struct TextColumns {
  size_t text = 0;
  std::optional<size_t> pair = {};
  std::optional<size_t> label = {};
};

// Takes a row's cells, their meanings and the row's place, and returns whether to go on.
using TextRowVisitor = std::function<bool(const Texts&, const TextColumns&, const std::string&)>;

std::optional<TextColumns> text_columns_in(const Texts& row, const Parameters& parameters) {
  bool lacks_chosen = false;
  const auto column = [&](const char* parameter, const char* usual) {
    const auto found = find_column(row, parameters.find<std::string>(parameter), words(usual));
    lacks_chosen |= !found && parameters.has(parameter);
    return found;
  };
  const auto text =
      column("text_column", "text sentence1 text1 premise question1 query question sentence");
  auto pair =
      column("pair_column", "textpair sentence2 text2 hypothesis question2 passage document");
  const auto label =
      column("label_column", "label class category target score similarity relevance");
  if (!text || lacks_chosen) return {};
  // The question of such a table stands first, whatever its passage is called.
  const auto asked = find_column(row, {}, {"query", "question"});
  const auto answer = find_column(row, {}, {"text", "sentence"});
  if (!pair && !parameters.has("text_column") && asked && answer)
    return TextColumns{*asked, answer, label};
  return TextColumns{*text, pair, label};
}

[[noreturn]] void refuse_headings(const std::string& subject) {
  throw InputError(
      "{} with 'text', or with the columns that were named; name yours in dataset.text_column, "
      "pair_column and label_column",
      subject);
}

// GLUE's tables quote nothing, which shows in a cell that starts with a quote and is not in quotes.
bool quotes_nothing(const fs::path& file) {
  CsvReader reader(file, '\t', CsvReader::Quotes::literal);
  for (Texts row; reader.next(row);) {
    for (const std::string& cell : row) {
      if (!cell.starts_with('"')) continue;
      const std::string rest = replace_all(cell.substr(1), R"("")", "");
      const size_t closing = rest.find('"');
      // A quoted cell may go on in the next line.
      if (closing == std::string::npos ? &cell != &row.back() : closing + 1 < rest.size())
        return true;
    }
  }
  return false;
}

void read_text_table(const fs::path& file, const Parameters& parameters,
                     const TextRowVisitor& visit) {
  // In a table of one column, commas and semicolons are the text's own.
  constexpr char no_separator = '\x1f';
  const auto is_header = [&](const Texts& row) {
    return text_columns_in(row, parameters).has_value();
  };
  const auto is_wide_header = [&](const Texts& row) { return row.size() > 1 && is_header(row); };
  auto separator =
      find_separator(file, extension_of(file) == ".tsv" ? "\t,;" : ",;\t", is_wide_header);
  if (!separator) separator = find_separator(file, {&no_separator, 1}, is_header);
  if (!separator) refuse_headings(file.string() + " has no header");
  const bool is_literal = separator == '\t' && quotes_nothing(file);
  CsvReader reader(file, *separator,
                   is_literal ? CsvReader::Quotes::literal : CsvReader::Quotes::special);
  Texts header;
  while (reader.next(header) &&
         !(separator == no_separator ? is_header(header) : is_wide_header(header))) {
  }
  const auto columns = text_columns_in(header, parameters);
  if (!columns) refuse_headings(file.string() + " has no header");
  for (Texts row; reader.next(row);) {
    if (row == header) continue;
    while (row.back().empty()) row.pop_back();
    // An unquoted separator in a text would move its end into the label.
    if (row.size() > usable_width(header, std::max({columns->text, columns->pair.value_or(0),
                                                    columns->label.value_or(0)})))
      throw InputError("{}: the row has more cells than the header; put its text in quotes",
                       reader.where());
    row.resize(header.size());
    if (!visit(row, *columns, reader.where())) return;
  }
}

void read_text_objects(const fs::path& file, const Parameters& parameters,
                       const TextRowVisitor& visit) {
  for_each_object(file, [&](const Json& object, const std::string& where) {
    const Texts keys = keys_of(object);
    const auto columns = text_columns_in(keys, parameters);
    if (!columns) refuse_headings(where + " is no object");
    Texts row(keys.size());
    for (const auto column : {std::optional(columns->text), columns->pair, columns->label}) {
      if (!column) continue;
      const Json& value = object[keys[*column]];
      if (value.is_structured())
        throw InputError("{}: '{}' must be one text or number", where, keys[*column]);
      if (!value.is_null())
        row[*column] = value.is_string() ? value.get<std::string>() : value.dump();
    }
    return visit(row, *columns, where);
  });
}

// Spreadsheets save a table with tabs as .txt.
bool starts_with_header(const fs::path& file, const Parameters& parameters) {
  return any_of(std::string_view("\t,;"), [&](char separator) {
    Texts first;
    CsvReader(file, separator, CsvReader::Quotes::literal).next(first);
    const auto columns = text_columns_in(first, parameters);
    return columns && (columns->label || columns->pair);
  });
}

void read_bare_texts(const fs::path& file, const TextRowVisitor& visit) {
  CsvReader reader(file, '\0', CsvReader::Quotes::literal);
  for (Texts line; reader.next(line) && visit(line, {}, reader.where());) {
  }
}

void read_labelled_texts(const Parameters& parameters, const SampleVisitor& visit) {
  const fs::path file = parameters.get<std::string>("dataset_root");
  if (fs::is_directory(file))
    throw InputError("{} is a folder; name the file of texts in it", file.string());
  int64_t count = 0;
  bool has_labels = false;
  bool is_all_empty = true;
  const auto take = [&](const Texts& row, const TextColumns& columns, const std::string& where) {
    if (!all_of(row, is_utf8))
      throw InputError("{}: this is not UTF-8; save the file as that", where);
    Sample sample{.name = fmt::format("row {}", ++count),
                  .label = columns.label ? row[*columns.label] : "",
                  .inputs = {text_value, row[columns.text]}};
    if (count == 1) has_labels = columns.label.has_value();
    if (has_labels == sample.label.empty())
      throw InputError("{}: the row has {}", where,
                       has_labels ? "no label" : "a label, and the first has none");
    if (columns.pair) sample.inputs[text_pair_value] = row[*columns.pair];
    const bool goes_on = visit(sample);
    is_all_empty &= goes_on && trim(row[columns.text]).empty();
    return goes_on;
  };
  if (is_json_lines(file)) {
    read_text_objects(file, parameters, take);
  } else if (extension_of(file) == ".txt" && !starts_with_header(file, parameters)) {
    read_bare_texts(file, take);
  } else {
    read_text_table(file, parameters, take);
  }
  if (is_all_empty) throw InputError("{} has no texts", file.string());
}

}  // namespace

DatasetType labelled_text_dataset() {
  const ParameterSpecs own = {
      root_parameter("A .csv or .tsv file with a header, JSON Lines, or a .txt file with a text on "
                     "each line."),
      {"text_column", ValueType::text, "The heading of the texts, if it is not text or sentence."},
      {"pair_column", ValueType::text,
       "The heading of each pair's second text, if it is not text_pair or sentence2."},
      {"label_column", ValueType::text,
       "The heading of the labels or scores, if it is not label, class or score."}};
  DatasetType type{{std::string(labelled_texts.usual_dataset),
                    "Texts, or pairs of texts, with or without their labels or scores.",
                    own + selection_parameters(1)},
                   read_labelled_texts,
                   fetch_root_or_file,
                   labelled_texts};
  type.values = {{text_value, ValueKind::text}, {text_pair_value, ValueKind::text, true}};
  return type;
}

}  // namespace headroom
