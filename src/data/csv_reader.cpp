#include "data/csv_reader.h"

#include "base/unicode.h"

namespace headroom {

CsvReader::CsvReader(const fs::path& path, char separator, Quotes quotes)
    : path_(path), stream_(open_stream(path)), separator_(separator), quotes_(quotes) {
  std::string start(3, ' ');
  stream_.read(start.data(), std::ssize(start));
  stream_.clear();
  stream_.seekg(without_bom(start).empty() ? 3 : 0);
}

std::string CsvReader::where() const { return fmt::format("{}:{}", path_.string(), row_line_); }

// Gives every line end as '\n'.
int CsvReader::take() {
  int character = stream_.rdbuf()->sbumpc();
  if (character == '\r') {
    if (stream_.rdbuf()->sgetc() == '\n') stream_.rdbuf()->sbumpc();
    character = '\n';
  }
  if (character == '\n') ++line_;
  if (character == '\0')
    throw InputError("{} is not UTF-8 text; save it as CSV UTF-8", path_.string());
  return character;
}

bool CsvReader::read_row(Texts& cells) {
  row_line_ = line_;
  cells.assign(1, "");
  bool quoted = false;
  for (size_t length = 0; length < mebibyte; ++length) {
    const int character = take();
    if (character == EOF && quoted) throw InputError("{}: a quote is never closed", where());
    if (character == EOF) return length > 0;
    if (quoted && character == '"') {
      quoted = stream_.rdbuf()->sgetc() == '"';
      if (quoted) cells.back() += static_cast<char>(take());
    } else if (!quoted && character == '"' && quotes_ == Quotes::special &&
               trim(cells.back()).empty()) {
      quoted = true;
    } else if (!quoted && character == separator_) {
      cells.emplace_back();
    } else if (!quoted && character == '\n') {
      return true;
    } else {
      cells.back() += static_cast<char>(character);
    }
  }
  throw InputError("{}: a row is longer than the limit of 1 MiB", where());
}

bool CsvReader::next(Texts& cells) {
  while (read_row(cells)) {
    for (std::string& cell : cells) cell = std::string(trim(cell));
    if (!all_of(cells, &std::string::empty)) return true;
  }
  return false;
}

std::optional<size_t> find_column(const Texts& row, const std::optional<std::string>& chosen,
                                  const Texts& usual) {
  const auto heading = [](const std::string& cell) {
    std::string text = folded(cell);
    std::erase_if(text, [](char c) { return c == ' ' || c == '_' || c == '-'; });
    return text;
  };
  for (const std::string& name : chosen ? Texts{heading(*chosen)} : usual) {
    if (const auto found = std::ranges::find(row, name, heading); found != row.end())
      return found - row.begin();
  }
  return {};
}

size_t usable_width(const Texts& header, size_t last_read) {
  for (size_t column = last_read + 1; column < header.size(); ++column) {
    if (!header[column].empty()) return header.size();
  }
  return std::min(header.size(), last_read + 1);
}

std::optional<char> find_separator(const fs::path& file, std::string_view separators,
                                   const std::function<bool(const Texts&)>& expected) {
  for (const char separator : separators) {
    CsvReader reader(file, separator);
    Texts row;
    for (int index = 0; index < max_rows_before_header && reader.next(row); ++index) {
      if (expected(row)) return separator;
    }
  }
  return {};
}

}  // namespace headroom
