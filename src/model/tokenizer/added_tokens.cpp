#include "model/tokenizer/added_tokens.h"

#include <utf8proc.h>

#include "base/text.h"

namespace headroom::tokenizing {
namespace {

bool is_in_word(char32_t letter) {
  const std::string_view kind = utf8proc_category_string(static_cast<int32_t>(letter));
  return kind[0] == 'L' || kind[0] == 'M' || kind == "Nd" || kind == "Nl" || kind == "Pc";
}

}  // namespace

void AddedTokens::add(std::string text, const Description& entry) {
  if (text.empty()) return;
  std::vector<Entry>& list = entries_.at(static_cast<uint8_t>(text[0]));
  const auto place = std::ranges::partition_point(
      list, [&](const Entry& one) { return one.text.size() > text.size(); });
  list.insert(place, {std::move(text), entry.at("id"), setting(entry, "single_word", false),
                      setting(entry, "lstrip", false), setting(entry, "rstrip", false)});
}

void AddedTokens::split(
    const Piece& piece,
    const std::function<void(const Piece&, std::optional<int64_t>)>& visit) const {
  const std::vector<Letter> letters = letters_of(piece.text);
  const auto byte_at = [&](size_t index) {
    return index < letters.size() ? letters[index].bytes.start : piece.size();
  };
  const auto pass = [&](size_t first, size_t end, std::optional<int64_t> id) {
    if (end > first) visit(piece.slice({byte_at(first), byte_at(end)}), id);
  };
  size_t done = 0;
  for (size_t at = 0; at < letters.size(); ++at) {
    const std::string_view rest = piece.view({byte_at(at), piece.size()});
    const Entry* entry = find_where(entries_.at(static_cast<uint8_t>(rest[0])),
                                    [&](const Entry& one) { return rest.starts_with(one.text); });
    if (entry == nullptr) continue;
    size_t first = at;
    size_t end = at + letters_of(entry->text).size();
    at = end - 1;
    if (entry->is_whole_word && ((first > 0 && is_in_word(letters[first - 1].code)) ||
                                 (end < letters.size() && is_in_word(letters[end].code))))
      continue;
    while (entry->strips_left && first > done && is_space(letters[first - 1].code)) --first;
    while (entry->strips_right && end < letters.size() && is_space(letters[end].code)) ++end;
    pass(done, first, {});
    pass(first, end, entry->id);
    done = end;
    at = end - 1;
  }
  pass(done, letters.size(), {});
}

}  // namespace headroom::tokenizing
