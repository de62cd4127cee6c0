// A terminal, a pager or a mail program breaks long lines at its width. This joins them again.
#pragma once

#include <functional>

#include "analysis/logs/cells.h"
#include "analysis/logs/log.h"
#include "analysis/logs/prefixes.h"

namespace headroom {

// The lines must still have their prefixes and their white space. Nothing is joined unless the
// longest rows end at one width, and are followed by text that starts no row.
void join_wrapped_lines(std::vector<Line>& lines, PrefixRemover& prefixes);

// Lines that were wrapped between words may show no common width, since a long name moves to the
// next line as a whole. A table's reader knows what a whole row is, and mends them with this.
class RowJoiner {
 public:
  explicit RowJoiner(Log& log) : log_(log) {}

  // Appends to the line the fewest following lines that make it whole, and marks those as taken. If
  // none do, nothing changes. `is_whole` may throw BadRow in place of returning false.
  void join(Line& line, const std::function<bool(const std::string&)>& is_whole);
  // Does the same for a row that lacks some of the columns' cells.
  void join_cells(Line& line, const Columns& columns);
  // Does the same for a line that starts a header with these columns.
  void join_header(Line& line, const Cells& needed);
  // Appends the lines that hold the rest of `name`, the C++ name at the end of a profiler's row. In
  // a cell, a name with a separator has quotes, so a line with one is no part of this name.
  void join_name(Line& line, std::string& name, bool is_cell = false);

 private:
  // Returns the line that is still unread and directly follows this one in the file, or null.
  Line* next_piece(Line& line) const;

  Log& log_;
  // A log of nothing but damaged rows must not take long.
  int failures_left_ = 2000;
};

}  // namespace headroom
