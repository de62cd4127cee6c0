// Words, cells and figures, as tools print them in any locale.
#pragma once

#include <span>

#include "analysis/logs/log.h"

namespace headroom {

using Cells = Texts;

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Takes the first word off the text, and returns "" at its end.
std::string_view take_word(std::string_view& text);
// Returns what follows the first `marker`, trimmed.
std::optional<std::string_view> after(std::string_view text, std::string_view marker);
// Returns the text with each run of white space as one space.
std::string squeezed(std::string_view text);

// Returns the decimal mark that a figure proves, as 96,9 and 1.831.281 do, or else 0.
char proven_mark(std::string_view figure);
// Returns the decimal mark of these figures, which is a point unless one of them proves a comma.
char decimal_mark(std::span<const std::string> figures);

// Returns a figure from 0 to 1e18, whose digits may be grouped, or nothing for any other text.
Number to_figure(std::string_view text, char mark);
// Does the same with the mark that the text itself suggests.
Number to_figure(std::string_view text);
// These throw BadRow.
double need_figure(std::string_view text, char mark);
int64_t need_count(std::string_view text);
// Returns the figure that follows `marker`, and ignores what comes after it.
Number figure_after(std::string_view text, std::string_view marker);

// Returns the milliseconds in a unit such as "us".
Number unit_in_ms(std::string_view unit);

// Reads a table whose cells have commas, semicolons, tabs or bars between them.
class Columns {
 public:
  // Returns nothing unless the line is a header with all of the `needed` columns.
  static std::optional<Columns> from_header(std::string_view line, const Cells& needed);

  const Cells& names() const { return names_; }
  // Throws BadRow if a quote is never closed.
  Cells split(std::string_view line) const;
  // Returns whether the line has enough separators to have been meant as a row.
  bool resembles_row(std::string_view line) const;
  // Splits the line, and throws BadRow unless there is a cell for each column.
  Cells row(std::string_view line) const;
  // Returns "" if there is no such column.
  std::string cell(const Cells& row, std::string_view name) const;

 private:
  char separator_ = ',';
  Cells names_;
};

}  // namespace headroom
