#include "base/text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

namespace headroom {
namespace {

constexpr std::string_view white_space = " \t\r\n\f\v";

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
  const size_t first = text.find_first_not_of(white_space);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(white_space) - first + 1);
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

Texts split(std::string_view text, char separator) {
  Texts parts;
  while (true) {
    const size_t end = text.find(separator);
    parts.emplace_back(text.substr(0, end));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

Texts words(std::string_view text) {
  Texts parts;
  for (text = trim(text); !text.empty(); text = trim(text.substr(parts.back().size()))) {
    parts.emplace_back(text.substr(0, text.find_first_of(white_space)));
  }
  return parts;
}

std::string join(const Texts& parts, std::string_view separator) {
  return fmt::format("{}", fmt::join(parts, separator));
}

std::string replace_all(std::string text, std::string_view part, std::string_view by) {
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + by.size()))
    text.replace(at, part.size(), by);
  return text;
}

size_t columns_of(std::string_view text) {
  return count_if(text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80; });
}

std::string_view without_bom(std::string_view text) {
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

std::optional<double> parse_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return {};
  return value;
}

std::optional<int64_t> parse_integer(std::string_view text) {
  constexpr double largest_exact = 0x1p53;
  const auto value = parse_number(text);
  if (!value || *value != std::floor(*value) || std::abs(*value) > largest_exact) return {};
  return static_cast<int64_t>(*value);
}

std::string nearest(std::string_view word, const Texts& candidates) {
  const std::string wanted = lower(word.substr(0, 200));
  // A candidate that holds the word whole ("root" in "dataset_root") counts as one edit away.
  const auto distance = [&](const std::string& candidate) {
    const std::string name = lower(candidate);
    const size_t edits = edit_distance(wanted, name);
    const bool holds_word = wanted.size() > 3 && contains(name, wanted);
    return std::pair(holds_word ? std::min<size_t>(edits, 1) : edits, edits);
  };
  const auto best = std::ranges::min_element(candidates, {}, distance);
  return best == candidates.end() ? "" : *best;
}

std::string one_line(std::string_view text) {
  std::string result(trim(text));
  std::ranges::replace_if(result, [](unsigned char c) { return c < 0x20 || c == 0x7f; }, ' ');
  return result;
}

}  // namespace headroom
