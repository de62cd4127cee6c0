#include "analysis/logs/prefixes.h"

#include <algorithm>

#include "analysis/logs/cells.h"
#include "base/text.h"

namespace headroom {
namespace {

constexpr size_t max_prefix_bytes = 200;

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

bool is_number(std::string_view word) {
  return !word.empty() && is_digit(word[0]) &&
         word.find_first_not_of("0123456789.") == std::string_view::npos;
}

// In the pattern, 0 stands for any digit.
bool starts_like(std::string_view text, std::string_view pattern) {
  return text.size() >= pattern.size() &&
         std::ranges::equal(text.substr(0, pattern.size()), pattern, [](char c, char wanted) {
           return wanted == '0' ? is_digit(c) : c == wanted;
         });
}

// Compose and ros2 launch number their processes, as in "bench-1" or "bench_1".
bool is_numbered(std::string_view name) {
  const size_t mark = name.find_last_of("-_");
  return mark != std::string_view::npos && mark > 0 && is_number(name.substr(mark + 1));
}

// Takes what is between the brackets that start the text.
std::optional<std::string_view> take_bracketed(std::string_view& text) {
  const size_t end =
      text.starts_with('[') ? text.substr(0, max_prefix_bytes).find(']') : std::string_view::npos;
  if (end == std::string_view::npos) return {};
  const std::string_view inside = trim(text.substr(1, end - 1));
  text = trim(text.substr(end + 1));
  return inside;
}

// Takes "2025-03-04T10:11:12.123Z", "2025-03-04 10:11:12,123", "Mar  4 10:11:12", "10:11:12" or
// seconds since 1970, with or without brackets. trtexec's and tegrastats' own dates are left.
bool take_time(std::string_view& text) {
  std::string_view rest = text;
  std::string_view date = take_bracketed(rest).value_or(std::string_view());
  std::string_view& words = date.empty() ? rest : date;
  std::string_view word = take_word(words);
  const bool is_whole = starts_like(word, "0000-00-00T00:00") ||
                        (starts_like(word, "0000000000.000") && is_number(word));
  if (word.size() == 10 && starts_like(word, "0000-00-00")) {
    word = take_word(words);
  } else if (word.size() >= 3 && word.size() <= 6 && !is_digit(word[0])) {
    if (const std::string_view day = take_word(words); day.size() > 2 || !is_number(day))
      return false;
    word = take_word(words);
  }
  if (!is_whole && !starts_like(word, "00:00:00")) return false;
  // A time with more cells after it is the first cell of a row, as in jtop's CSV.
  if (count_if(word, [](char c) { return c == ',' || c == ';'; }) > 1 ||
      std::ranges::count(rest, '\t') > 8)
    return false;
  // A container's log file on a Kubernetes node names the stream too.
  if (rest.starts_with(" stdout F") || rest.starts_with(" stderr F")) rest.remove_prefix(9);
  text = rest;
  return true;
}

// Takes all up to "orin bench[812]:", after a time in any of journalctl's styles and languages.
bool take_journal_header(std::string_view& text, std::string& source) {
  const size_t end = text.substr(0, max_prefix_bytes).find("]:");
  const size_t open = end == std::string_view::npos ? end : text.rfind('[', end);
  if (open == std::string_view::npos || !is_number(text.substr(open + 1, end - open - 1)))
    return false;
  const Texts fields = words(text.substr(0, open));
  const bool is_dated = any_of(fields, [](const std::string& field) {
    return contains(field, ":")
               ? is_digit(field[0])
               : contains(field, ".") && contains("[0123456789", field.substr(0, 1));
  });
  // An error message of trtexec's reads "[E] Error[10]:".
  if (fields.size() < 2 || fields.size() > 7 || !is_dated || text[open - 1] == ' ' ||
      contains(text.substr(0, open), "] [") || fields.back() == "Error")
    return false;
  source += fields.back() + std::string(text.substr(open, end - open));
  text.remove_prefix(end + 2);
  return true;
}

// Takes "[trtexec-1]" of ros2 launch, "[pod/bench-x7/main]" of kubectl, or a ROS logger's
// "[INFO] [1741083072.123] [node]:".
bool take_process_tag(std::string_view& text, std::string& source) {
  std::string_view rest = text;
  const auto tag = take_bracketed(rest);
  if (!tag || tag->empty() || !is_letter(tag->front()) || contains(*tag, " ")) return false;
  if (tag == "INFO" || tag == "WARN" || tag == "ERROR") {
    if (rest.size() > 1 && is_digit(rest[1])) take_bracketed(rest);
    const auto logger = take_bracketed(rest);
    if (!logger || !rest.starts_with(':')) return false;
    rest.remove_prefix(1);
    source += *logger;
  } else if (is_numbered(*tag) || tag->starts_with("pod/")) {
    source += *tag;
  } else {
    return false;
  }
  text = rest;
  return true;
}

// Takes "#12 3.456" of docker build.
bool take_build_step(std::string_view& text, std::string& source) {
  if (!starts_like(text, "#0")) return false;
  std::string_view rest = text.substr(1);
  const std::string_view step = take_word(rest);
  const std::string_view seconds = take_word(rest);
  if (!is_number(step) || !is_number(seconds) || !contains(seconds, ".")) return false;
  source += step;
  text = rest;
  return true;
}

std::string_view without_quote_marks(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t>`"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t`") + 1);
}

}  // namespace

// Takes "bench-1  |" of docker compose. A table's row may start alike, so a name with no number
// counts only once it has stood before something else.
bool PrefixRemover::take_service(std::string_view& text, std::string& source) {
  std::string_view rest = text;
  const std::string_view name = take_word(rest);
  if (name.empty() || !is_letter(name[0]) || take_word(rest) != "|") return false;
  if (!is_numbered(name) && !services_.contains(name) &&
      (rest.empty() || (contains(rest, "|") && !trim(rest).starts_with('|'))))
    return false;
  if (services_.size() < 1000) services_.emplace(name);
  source += name;
  text = rest;
  return true;
}

UnprefixedLine PrefixRemover::remove(std::string_view line) {
  UnprefixedLine result{without_quote_marks(line)};
  auto& [text, had_prefix, source] = result;
  for (int depth = 0; depth < 8; ++depth) {
    if (!take_service(text, source) && !take_process_tag(text, source) &&
        !take_journal_header(text, source) && !take_time(text) && !take_build_step(text, source))
      break;
    had_prefix = true;
    text = without_quote_marks(text);
  }
  return result;
}

void unwrap_json_message(std::string& line) {
  if (!line.starts_with('{') || line.size() > 100'000) return;
  const bool is_dockers = line.starts_with(R"({"log":)");
  if (!is_dockers && !contains(line, R"("__CURSOR")")) return;
  const Json entry = Json::parse(
      line, [](int depth, auto /*event*/, auto& /*value*/) { return depth < 2; }, false);
  const auto message = entry.find(is_dockers ? "log" : "MESSAGE");
  if (message == entry.end() || !message->is_string()) return;
  line = message->get<std::string>();
  remove_markup(line);
}

}  // namespace headroom
