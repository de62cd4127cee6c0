#include "analysis/logs/log.h"

#include <algorithm>

#include "base/error.h"

namespace headroom {
namespace {

constexpr size_t max_listed_rows = 100;

// The length of the terminal's escape sequence that starts the text.
size_t escape_length(std::string_view text) {
  if (text.size() < 2) return text.size();
  if (text[1] == ']') return std::min(text.find_first_of("\a\x1b", 2), text.size());
  if (text[1] == '(') return std::min<size_t>(3, text.size());
  if (text[1] != '[') return 2;
  const auto last = std::find_if(text.begin() + 2, text.end(), [](char c) { return c >= '@'; });
  return std::min<size_t>(last - text.begin() + 1, text.size());
}

std::string plain_text(std::string_view rest) {
  constexpr std::pair<std::string_view, std::string_view> replacements[] = {
      {"\u00a0", " "}, {"\u202f", " "}, {"\u2009", " "},  {"\ufeff", ""}, {"\u200b", ""},
      {"“", "\""},     {"”", "\""},     {"’", "'"},       {"–", "--"},    {"&lt;", "<"},
      {"&gt;", ">"},   {"&amp;", "&"},  {"&quot;", "\""}, {"&nbsp;", " "}};
  std::string plain;
  while (!rest.empty()) {
    size_t length = 1;
    const auto byte = static_cast<unsigned char>(rest[0]);
    const auto* known = std::end(replacements);
    if (byte >= 0x80 || byte == '&') {
      known = std::ranges::find_if(replacements,
                                   [&](const auto& pair) { return rest.starts_with(pair.first); });
    }
    if (known != std::end(replacements)) {
      plain += known->second;
      length = known->first.size();
    } else if (byte == 0x1b) {
      length = escape_length(rest);
    } else if (byte >= ' ' || byte == '\t') {
      plain += rest[0];
    }
    rest.remove_prefix(length);
  }
  return plain;
}

}  // namespace

Part& Log::begin(std::string format) {
  if (parts.size() >= max_parts) throw InputError("it holds more than {} runs", max_parts);
  return parts.emplace_back(Part{std::move(format)});
}

void Log::complain(const Line& line, std::string reason) {
  if (complaints_.size() >= max_complaints) {
    ++further_complaints_;
    return;
  }
  if (line.piece_count > 1) reason += ", perhaps since the line was wrapped";
  complaints_.emplace(line.number,
                      UnreadRow{"", line.number, std::move(reason), line.text.substr(0, 160)});
}

void Log::report(const std::string& file, Import& imported) const {
  imported.unread_count += further_complaints_;
  std::map<int64_t, UnreadRow> standing = complaints_;
  for (const Line& line : lines) {
    if (line.taken) standing.erase(line.number);
  }
  for (const auto& [number, row] : standing) {
    ++imported.unread_count;
    if (imported.unread_rows.size() < max_listed_rows)
      imported.unread_rows.emplace_back(row).file = file;
  }
}

void remove_markup(std::string& text) {
  // Without a branch, so that the compiler checks many bytes at once.
  unsigned char unusual = 0;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    unusual |= static_cast<unsigned char>(static_cast<unsigned char>(byte - ' ') >= 0x60) |
               static_cast<unsigned char>(byte == '&');
  }
  if (unusual != 0) text = plain_text(text);
}

}  // namespace headroom
