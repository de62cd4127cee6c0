#pragma once

#include <fstream>
#include <functional>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/text.h"

namespace headroom {

// Reads UTF-8 CSV a row at a time, with RFC 4180's quoting and any kind of line end. Cells are
// trimmed, and rows with nothing in them are passed over.
class CsvReader {
 public:
  // Some tables quote nothing, so that a quote in them is a character like any other.
  enum class Quotes { special, literal };

  CsvReader(const fs::path& path, char separator, Quotes quotes = Quotes::special);

  // Returns false at the end of the file.
  bool next(Texts& cells);
  // Returns the "file:line" of the last row.
  std::string where() const;

 private:
  bool read_row(Texts& cells);
  int take();

  fs::path path_;
  std::ifstream stream_;
  char separator_;
  Quotes quotes_;
  int64_t line_ = 1;
  int64_t row_line_ = 1;
};

// Spreadsheets may put a title and notes above the header.
inline constexpr int max_rows_before_header = 30;

// Returns the column with the `chosen` heading, or else with the first of the `usual` ones that the
// row has. Case, spaces, hyphens and underscores play no part, and `usual` is written without them.
std::optional<size_t> find_column(const Texts& row, const std::optional<std::string>& chosen,
                                  const Texts& usual);

// Returns how many cells a row may fill. If only empty headings follow the `last_read` column, a
// cell under them is taken for the rest of that column's text.
size_t usable_width(const Texts& header, size_t last_read);

// Returns the first of `separators` that splits one of those rows into one that is `expected`.
std::optional<char> find_separator(const fs::path& file, std::string_view separators,
                                   const std::function<bool(const Texts&)>& expected);

}  // namespace headroom
