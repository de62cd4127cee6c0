#include "data/speech_lists.h"

#include "base/unicode.h"
#include "data/csv_reader.h"
#include "data/folders.h"
#include "data/json_lines.h"

namespace headroom {
namespace {

using Name = std::optional<std::string>;

const Texts audio_headings = {"audiofilepath", "audiopath", "audiofile", "wavfilename",
                              "wavpath",       "filepath",  "filename",  "path",
                              "audio",         "wav",       "file",      "clip"};
const Texts transcript_headings = {"text",          "sentence",  "transcript",
                                   "transcription", "reference", "normalizedtext",
                                   "wrd",           "words",     "label"};

// Returns the file that a list in `folder` means by this name, or an empty path.
fs::path find_recording(const fs::path& folder, const std::string& name) {
  const fs::path listed = listed_path(name);
  // Common Voice keeps its files in clips/, and LJ Speech in wavs/ with no extension in the list.
  for (const char* below : {"", "clips", "wavs", "audio"}) {
    for (const char* extension : {"", ".wav", ".flac", ".mp3"}) {
      fs::path file = path_from(folder / below, listed).concat(extension);
      std::error_code ignored;
      if (fs::is_regular_file(file, ignored)) return file;
    }
  }
  return {};
}

Sample listed_recording(const fs::path& list, const std::string& where, const std::string& name,
                        Name transcript, const AudioRange& range = {}) {
  if (name.empty()) throw InputError("{}: no audio file is named", where);
  if (transcript && !is_utf8(*transcript))
    throw InputError("{}: this is not UTF-8; save the file as that", where);
  const fs::path file = find_recording(list.parent_path(), name);
  if (file.empty()) {
    throw InputError("{}: there is no file {}", where,
                     path_from(list.parent_path(), listed_path(name)).string());
  }
  Sample sample{.name = listed_path(name),
                .file = file,
                .recording = range,
                .transcript = std::move(transcript)};
  if (range.offset_s > 0) sample.name += fmt::format(" at {} s", range.offset_s);
  return sample;
}

struct RecordingColumns {
  size_t audio = 0;
  std::optional<size_t> text = {};
};

std::optional<RecordingColumns> recording_columns(const Texts& row, const Parameters& parameters) {
  const Name text_name = parameters.find<std::string>("text_column");
  const auto audio = find_column(row, parameters.find<std::string>("audio_column"), audio_headings);
  const auto text = find_column(row, text_name, transcript_headings);
  if (!audio || (text_name && !text)) return {};
  return RecordingColumns{*audio, text};
}

struct RecordingTable {
  char separator = ',';
  CsvReader::Quotes quotes = CsvReader::Quotes::special;
  int rows_to_skip = 0;
  RecordingColumns columns = {};
  Texts header = {};
  size_t width = 0;
};

std::optional<RecordingTable> try_table(const fs::path& file, const Parameters& parameters,
                                        char separator, CsvReader::Quotes quotes) {
  const bool has_chosen = parameters.has("audio_column") || parameters.has("text_column");
  CsvReader reader(file, separator, quotes);
  Texts row;
  for (int index = 0; index < max_rows_before_header && reader.next(row); ++index) {
    const auto columns = recording_columns(row, parameters);
    if (columns && columns->text)
      return RecordingTable{separator, quotes,
                            index + 1, *columns,
                            row,       usable_width(row, std::max(columns->audio, *columns->text))};
    if (has_chosen || row.size() < 2 || find_recording(file.parent_path(), row[0]).empty())
      continue;
    // With no header the text is the second of two cells, or the last of LJ Speech's three.
    if (index > 0 || row.size() > (separator == '|' ? 3 : 2)) break;
    return RecordingTable{separator, quotes, 0, {0, row.size() - 1}, {}, row.size()};
  }
  return {};
}

std::optional<RecordingTable> find_table(const fs::path& file, const Parameters& parameters) {
  constexpr auto literal = CsvReader::Quotes::literal;
  constexpr auto special = CsvReader::Quotes::special;
  // Common Voice and LJ Speech quote nothing, and many of their sentences open with a quote that is
  // never closed. They come first, since no quote can make them fail.
  for (const auto& [separator, quotes] : {std::pair('\t', literal),
                                          {'|', literal},
                                          {',', special},
                                          {';', special},
                                          {'\t', special},
                                          {'|', special}}) {
    if (auto table = try_table(file, parameters, separator, quotes)) return table;
  }
  return {};
}

// Undoes the quoting of a cell with a quote in it, which a spreadsheet applies between tabs too.
std::string without_escapes(const std::string& cell) {
  if (cell.size() < 2 || !cell.starts_with('"') || !cell.ends_with('"')) return cell;
  const std::string inner = cell.substr(1, cell.size() - 2);
  const bool is_escaped = contains(inner, "\"") && !contains(replace_all(inner, "\"\"", ""), "\"");
  return is_escaped ? replace_all(inner, "\"\"", "\"") : cell;
}

void read_recording_table(const fs::path& file, const Parameters& parameters,
                          const SampleVisitor& visit) {
  const auto table = find_table(file, parameters);
  if (!table) {
    throw InputError(
        "{} is not audio, and has no header with the columns '{}' and '{}'; name yours in "
        "dataset.audio_column and text_column",
        file.string(), parameters.find<std::string>("audio_column").value_or("path"),
        parameters.find<std::string>("text_column").value_or("text"));
  }
  CsvReader reader(file, table->separator, table->quotes);
  const size_t text = table->columns.text.value();
  const bool may_be_escaped =
      table->quotes == CsvReader::Quotes::literal && !contains(table->header, "client_id");
  Texts row;
  for (int skipped = 0; skipped < table->rows_to_skip; ++skipped) reader.next(row);
  while (reader.next(row)) {
    row[0] = without_bom(row[0]);
    if (row == table->header || (row[0].starts_with('#') && !has_audio_extension(row[0]))) continue;
    if (row.size() <= std::max(text, table->columns.audio))
      throw InputError("{}: the row has fewer cells than the first", reader.where());
    // An unquoted separator in a transcript would cut it short.
    if (std::any_of(row.begin() + std::min<ptrdiff_t>(std::ssize(row), table->width), row.end(),
                    std::not_fn(&std::string::empty))) {
      throw InputError("{}: the row has more cells than the first; put its text in quotes",
                       reader.where());
    }
    if (may_be_escaped) row[text] = without_escapes(row[text]);
    // An empty cell is a recording that nobody has transcribed yet.
    const Name transcript = row[text].empty() ? Name() : row[text];
    if (!visit(listed_recording(file, reader.where(), row[table->columns.audio], transcript)))
      return;
  }
}

std::optional<double> seconds_at(const Json& object, const char* key, const std::string& where) {
  const auto found = object.find(key);
  if (found == object.end() || found->is_null()) return {};
  const auto seconds = parse_number(found->is_string() ? found->get<std::string>() : found->dump());
  if (!seconds || *seconds < 0)
    throw InputError("{}: the {} must be a number of seconds", where, key);
  return seconds;
}

void read_manifest(const fs::path& file, const Parameters& parameters, const SampleVisitor& visit) {
  for_each_object(file, [&](const Json& object, const std::string& where) {
    const Texts keys = keys_of(object);
    const auto columns = recording_columns(keys, parameters);
    if (!columns) {
      throw InputError(
          "{}: the line lacks '{}' or '{}'; name your keys in dataset.audio_column and text_column",
          where, parameters.find<std::string>("audio_column").value_or("audio_filepath"),
          parameters.find<std::string>("text_column").value_or("text"));
    }
    const auto text_at = [&](std::optional<size_t> column) -> Name {
      if (!column || object[keys[*column]].is_null()) return {};
      const Json& value = object[keys[*column]];
      if (!value.is_string()) throw InputError("{}: '{}' must be a text", where, keys[*column]);
      return value.get<std::string>();
    };
    AudioRange range{seconds_at(object, "offset", where).value_or(0),
                     seconds_at(object, "duration", where)};
    // NeMo takes a duration of 0 for the whole file.
    if (range.duration_s == 0.0) range.duration_s.reset();
    return visit(listed_recording(file, where, text_at(columns->audio).value_or(""),
                                  text_at(columns->text), range));
  });
}

}  // namespace

bool lists_recordings(const fs::path& file, const Parameters& parameters) {
  try {
    if (!is_json_lines(file))
      return contains(Texts{".csv", ".tsv", ".txt"}, extension_of(file)) &&
             find_table(file, parameters);
    bool has_keys = false;
    for_each_object(file, [&](const Json& object, const std::string& /*where*/) {
      has_keys = recording_columns(keys_of(object), parameters).has_value();
      return false;
    });
    return has_keys;
  } catch (const InputError&) {
    // Notes and licences lie beside recordings too, in any encoding.
    return false;
  }
}

void read_recording_list(const fs::path& file, const Parameters& parameters,
                         const SampleVisitor& visit) {
  (is_json_lines(file) ? read_manifest : read_recording_table)(file, parameters, visit);
}

}  // namespace headroom
