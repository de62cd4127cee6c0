#include "analysis/logs/cells.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace headroom {
namespace {

constexpr size_t max_columns = 256;
constexpr size_t max_header_bytes = 8192;

}  // namespace

char proven_mark(std::string_view figure) {
  const size_t last = figure.find_last_of(".,");
  if (last == 0 || last == std::string_view::npos || !is_digit(figure[0])) return 0;
  const char mark = figure[last];
  const size_t first = figure.find_first_of(".,");
  if (first != last && figure[first] == mark) return mark == '.' ? ',' : '.';
  const auto digits =
      std::ranges::find_if_not(figure.substr(last + 1), is_digit) - figure.substr(last + 1).begin();
  const bool could_group = digits == 3 && last <= 3 && figure[0] != '0' &&
                           figure.find_first_of("eE") == std::string_view::npos;
  return digits == 0 || could_group ? '\0' : mark;
}

std::string_view take_word(std::string_view& text) {
  const auto is_space = [](char c) { return c == ' ' || c == '\t'; };
  const auto* start = std::ranges::find_if_not(text, is_space);
  const auto* end = std::find_if(start, text.end(), is_space);
  text = {end, text.end()};
  return {start, end};
}

std::optional<std::string_view> after(std::string_view text, std::string_view marker) {
  const size_t at = text.find(marker);
  if (at == std::string_view::npos) return {};
  return trim(text.substr(at + marker.size()));
}

std::string squeezed(std::string_view text) {
  std::string result;
  for (auto word = take_word(text); !word.empty(); word = take_word(text))
    result.append(result.empty() ? "" : " ").append(word);
  return result;
}

char decimal_mark(std::span<const std::string> figures) {
  for (const std::string& figure : figures) {
    // A date or a time may have points in any locale.
    if (contains(figure, ":")) continue;
    if (const char mark = proven_mark(figure)) return mark;
  }
  return '.';
}

Number to_figure(std::string_view text, char mark) {
  if (text.empty() || !is_digit(text[0]) || text.size() > 64) return {};
  std::string plain;
  bool in_fraction = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == mark) {
      in_fraction = true;
      plain += '.';
    } else if (c == '.' || c == ',' || c == '\'' || c == ' ') {
      // Groups have three digits. In India all but the last have two.
      const std::string_view rest = text.substr(i + 1);
      const auto digits = std::ranges::find_if_not(rest, is_digit) - rest.begin();
      const bool is_group = digits == 3 || (digits == 2 && rest.size() > 2 && rest[2] == c);
      if (in_fraction || !is_group) return {};
    } else {
      plain += c;
    }
  }
  const Number value = parse_number(plain);
  return value <= 1e18 ? value : Number();
}

Number to_figure(std::string_view text) {
  return to_figure(text, proven_mark(text) == ',' ? ',' : '.');
}

double need_figure(std::string_view text, char mark) {
  if (const Number value = to_figure(text, mark)) return *value;
  throw BadRow(text.empty() ? "a figure is missing"
                            : fmt::format("'{}' is not a figure", text.substr(0, 40)));
}

int64_t need_count(std::string_view text) {
  // A count has no fraction, so a mark in it groups digits, unless a spreadsheet wrote 12.0.
  const Number value = to_figure(text, proven_mark(text));
  if (!value || *value > 1e12 || *value != std::floor(*value))
    throw BadRow(fmt::format("'{}' is not a count", text.substr(0, 40)));
  return static_cast<int64_t>(*value);
}

Number figure_after(std::string_view text, std::string_view marker) {
  std::string_view figure = after(text, marker).value_or("");
  figure = figure.substr(0, figure.find_first_not_of("0123456789.,'e+-"));
  return to_figure(figure.substr(0, figure.find_last_of("0123456789") + 1));
}

Number unit_in_ms(std::string_view unit) {
  if (unit == "ns" || unit == "nsec") return 1e-6;
  if (unit == "us" || unit == "usec" || unit == "µs" || unit == "μs") return 1e-3;
  if (unit == "ms" || unit == "msec") return 1;
  return unit == "s" || unit == "sec" ? 1e3 : Number();
}

std::optional<Columns> Columns::from_header(std::string_view line, const Cells& needed) {
  if (line.size() > max_header_bytes || !contains(line, needed.at(0))) return {};
  for (const char separator : {',', ';', '\t', '|'}) {
    Columns columns;
    columns.separator_ = separator;
    try {
      columns.names_ = columns.split(line);
    } catch (const BadRow&) {
      continue;
    }
    const auto has = [&](const std::string& name) { return contains(columns.names_, name); };
    if (columns.names_.size() > 1 && all_of(needed, has)) return columns;
  }
  return {};
}

Cells Columns::split(std::string_view line) const {
  if (separator_ == '|' && line.starts_with('|')) line.remove_prefix(1);
  Cells cells(1);
  bool quoted = false;
  for (size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '"' && quoted && line.substr(i + 1).starts_with('"')) {
      cells.back() += line[i++];
    } else if (line[i] == '"' && (quoted || trim(cells.back()).empty())) {
      quoted = !quoted;
    } else if (line[i] == separator_ && !quoted) {
      if (cells.size() == max_columns) throw BadRow("it has too many cells");
      cells.emplace_back();
    } else {
      cells.back() += line[i];
    }
  }
  if (quoted) throw BadRow("it is cut short inside quotes");
  for (std::string& cell : cells) cell = std::string(trim(cell));
  // Spreadsheets pad rows with empty cells.
  while (cells.size() > std::max<size_t>(names_.size(), 1) && cells.back().empty())
    cells.pop_back();
  return cells;
}

bool Columns::resembles_row(std::string_view line) const {
  const auto separators = static_cast<size_t>(std::ranges::count(line, separator_));
  // A comma with a space after it is prose.
  const bool starts_as_row = line.find(separator_) < line.find(' ') && !line.empty() &&
                             (is_digit(line[0]) || line[0] == '"' || line[0] == '|');
  return any_of(line, is_digit) && (starts_as_row || 2 * separators >= names_.size());
}

Cells Columns::row(std::string_view line) const {
  Cells cells = split(line);
  if (cells.size() != names_.size())
    throw BadRow(fmt::format("it has {} cells, and the header {}", cells.size(), names_.size()));
  return cells;
}

std::string Columns::cell(const Cells& row, std::string_view name) const {
  const auto index = static_cast<size_t>(index_in(names_, name));
  return index < std::min(row.size(), names_.size()) ? row[index] : "";
}

}  // namespace headroom
