#include "analysis/logs/wrapping.h"

#include <algorithm>

#include "base/text.h"

namespace headroom {
namespace {

constexpr size_t least_width = 60;
constexpr size_t greatest_width = 400;
// A line falls this far short of the width if it was broken at a word, or in a gap that was
// trimmed.
constexpr size_t ragged_columns = 16;
constexpr size_t max_pieces = 64;
constexpr size_t max_figure_length = 24;

bool has_one_decimal(std::string_view word) {
  return word.size() >= 3 && contains(".,", word.substr(word.size() - 2, 1));
}

// nsys starts a row with a percentage and a total. The rest of a broken row has fewer figures.
bool starts_with_figures(std::string_view text) {
  const std::string_view share = take_word(text);
  if (share.empty() || !is_digit(share[0])) return false;
  if (share.ends_with('%')) return true;
  if (share.size() > 5 || !has_one_decimal(share)) return false;
  for (int count = 0; count < 3; ++count) {
    const std::string_view word = take_word(text);
    if (word.empty() || !is_digit(word[0]) || (count == 0 && has_one_decimal(word))) return false;
  }
  return true;
}

// Returns whether the line starts a row of figures, or is one that a tool or a collector has
// tagged.
bool starts_row(const UnprefixedLine& line) {
  const std::string_view text = line.text;
  // The rest of a broken row of Markdown may start with a bar too, but has no model's name after
  // it.
  if (text.starts_with("| ")) return text.size() > 30 && !is_digit(text[2]) && text[2] != ' ';
  if (text.starts_with('[') && text.size() > 3 && (text[2] == ']' || text[3] == '/')) return true;
  return line.had_prefix || text.starts_with("&&&& ") || text.starts_with("GPU activities:") ||
         text.starts_with("API calls:") || starts_with_figures(text);
}

// These continue no line. What follows them proves no wrapping either, since it may be anything.
bool starts_heading(std::string_view text) {
  const auto starts = {"Time (%)", "Time(%)", "Type ", "** ", "=="};
  return any_of(starts, [&](const char* start) { return text.starts_with(start); });
}

// A word may end just at the width: a row's last figure, or one that only starts a name.
bool ends_word(std::string_view before, std::string_view after) {
  const std::string_view last = before.substr(before.rfind(' ') + 1);
  const std::string_view first = take_word(after);
  if (last == "void" || last == "[CUDA" || last == "memcpy") return true;
  return !last.empty() && last.size() < max_figure_length && is_digit(last[0]) &&
         contains(last, ".") && first.size() > 2 && !is_digit(first[0]) &&
         !contains(".,", first.substr(0, 1));
}

// Returns whether `rest` can be more of a kernel's name. nsys ends a name that it has cut with
// dots.
bool continues_name(std::string_view name, std::string_view rest) {
  if (name.ends_with("…") || name.ends_with("...")) return false;
  for (const char* pair : {"()", "<>", "[]"}) {
    if (std::ranges::count(name, pair[0]) > std::ranges::count(name, pair[1])) return true;
  }
  // The name so far may be only its return type.
  return name == "void" || (contains(name, "<") && !name.ends_with(')') &&
                            take_word(rest).find_first_of("<(") != std::string_view::npos);
}

// In two rows that were both cut inside quotes, the second's opening quote would close the first's.
bool closes_quotes_at_cell_ends(std::string_view text) {
  bool is_quoted = false;
  for (size_t at = text.find('"'); at != std::string_view::npos; at = text.find('"', at + 1)) {
    is_quoted = !is_quoted;
    if (!is_quoted && !contains("\",;|\t ", text.substr(at + 1, 1))) return false;
  }
  return true;
}

void mark_full_lines(std::vector<Line>& lines) {
  size_t width = least_width;
  for (const Line& line : lines) width = std::max(width, columns_of(line.text));
  for (size_t index = 0; index + 1 < lines.size(); ++index) {
    const std::string& text = lines[index].text;
    lines[index].is_full = columns_of(text) == width && !text.ends_with(' ') &&
                           !lines[index + 1].text.starts_with(' ');
  }
}

const char* joint(const Line& before, const Line& after) {
  return before.is_full && !ends_word(before.text, after.text) ? "" : " ";
}

struct Piece {
  size_t columns = 0;
  bool starts_row = false;
  bool starts_heading = false;
};

}  // namespace

void join_wrapped_lines(std::vector<Line>& lines, PrefixRemover& prefixes) {
  mark_full_lines(lines);
  std::vector<Piece> pieces;
  size_t width = 0;
  for (const Line& line : lines) {
    const UnprefixedLine own = prefixes.remove(line.text);
    const Piece& piece = pieces.emplace_back(
        Piece{columns_of(line.text), starts_row(own), starts_heading(own.text)});
    if (piece.starts_row) width = std::max(width, piece.columns);
    if (width > greatest_width) return;
  }
  if (width < least_width) return;
  const auto is_continued = [&](size_t index) {
    return index + 1 < lines.size() && lines[index + 1].number == lines[index].number + 1 &&
           !pieces[index + 1].starts_row && !pieces[index + 1].starts_heading &&
           pieces[index + 1].columns <= width && pieces[index].columns <= width &&
           pieces[index].columns + ragged_columns > width;
  };
  size_t long_rows = 0;
  size_t continued_rows = 0;
  size_t full_rows = 0;
  bool keeps_gaps = false;
  for (size_t index = 0; index < lines.size(); ++index) {
    if (!pieces[index].starts_row || pieces[index].columns + ragged_columns <= width) continue;
    // A row may happen to end just short of the width, so only a full one counts against wrapping.
    const bool is_full = pieces[index].columns == width;
    long_rows += is_full || is_continued(index) ? 1 : 0;
    continued_rows += is_continued(index) ? 1 : 0;
    full_rows += is_full && is_continued(index) ? 1 : 0;
    keeps_gaps |= is_continued(index) && lines[index + 1].text.starts_with(' ');
  }
  if (continued_rows < 2 || 3 * continued_rows < 2 * long_rows) return;
  const bool breaks_in_words = keeps_gaps || 2 * full_rows >= continued_rows;

  std::vector<Line> joined;
  bool goes_on = false;
  bool is_row = false;
  for (size_t index = 0; index < lines.size(); ++index) {
    if (goes_on) {
      Line& line = joined.back();
      const bool is_seamless = breaks_in_words && pieces[index - 1].columns == width &&
                               !ends_word(line.text, lines[index].text);
      if (is_seamless && line.spaced.empty()) line.spaced = line.text;
      if (!line.spaced.empty()) line.spaced.append(" ").append(lines[index].text);
      line.text.append(is_seamless ? "" : " ").append(lines[index].text);
      line.is_full = lines[index].is_full;
      ++line.piece_count;
    } else {
      joined.push_back(std::move(lines[index]));
      is_row = pieces[index].starts_row || pieces[index].starts_heading;
    }
    goes_on = is_continued(index) && (is_row || pieces[index].columns == width);
  }
  lines = std::move(joined);
}

Line* RowJoiner::next_piece(Line& line) const {
  const int64_t number = line.number + line.piece_count;
  for (Line* next = &line + 1; next <= &log_.lines.back() && next->number <= number; ++next) {
    if (next->number == number) return next->taken ? nullptr : next;
    if (next->number < line.number) break;
  }
  return nullptr;
}

void RowJoiner::join(Line& line, const std::function<bool(const std::string&)>& is_whole) {
  const auto holds = [&](const std::string& text) {
    try {
      return closes_quotes_at_cell_ends(text) && is_whole(text);
    } catch (const BadRow&) {
      return false;
    }
  };
  if (failures_left_ == 0 || holds(line.text)) return;
  std::array readings = {line.text, line.spaced.empty() ? line.text : line.spaced};
  std::vector<Line*> pieces;
  for (Line* last = &line; pieces.size() < max_pieces;) {
    if (const auto* whole = find_where(readings, holds)) {
      line.text = *whole;
      for (Line* piece : pieces) {
        piece->taken = true;
        line.piece_count += piece->piece_count;
        line.is_full = piece->is_full;
      }
      return;
    }
    Line* next = next_piece(*last);
    if (next == nullptr || holds(next->text)) break;
    readings[0].append(joint(*last, *next)).append(next->text);
    readings[1].append(" ").append(next->spaced.empty() ? next->text : next->spaced);
    last = pieces.emplace_back(next);
  }
  --failures_left_;
}

void RowJoiner::join_cells(Line& line, const Columns& columns) {
  join(line, [&](const std::string& text) {
    const Cells cells = columns.row(text);
    return !contains(cells.front(), "\"") && !cells.back().empty();
  });
}

void RowJoiner::join_header(Line& line, const Cells& needed) {
  const auto separators = count_if(line.text, [](char c) { return c == ',' || c == '|'; });
  if (separators < 3 || contains(line.text, ", ") || contains(line.text, "--") ||
      any_of(line.text, is_digit))
    return;
  join(line,
       [&](const std::string& text) { return Columns::from_header(text, needed).has_value(); });
}

void RowJoiner::join_name(Line& line, std::string& name, bool is_cell) {
  for (size_t count = 0; count < max_pieces; ++count) {
    Line* next = next_piece(line);
    if (next == nullptr || starts_row({next->text}) || starts_heading(next->text)) return;
    if (is_cell && next->text.find_first_of(",;|") != std::string::npos) return;
    const bool ends_the_word =
        line.is_full && (!contains(next->text, " ") || next->text.starts_with('('));
    if (!ends_the_word && !continues_name(name, next->text)) return;
    name += joint(line, *next) + squeezed(next->text);
    line.is_full = next->is_full;
    next->taken = true;
    line.piece_count += next->piece_count;
  }
}

}  // namespace headroom
