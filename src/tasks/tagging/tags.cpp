#include "tasks/tagging/tags.h"

namespace headroom {
namespace {

// Returns B, I, E, S, L or U. A tag with no prefix is inside an entity.
char place_of_tag(std::string_view tag) {
  return tag.size() > 2 && tag[1] == '-' && contains("BIESLU", tag.substr(0, 1)) ? tag[0] : '\0';
}

}  // namespace

std::string_view entity_type(std::string_view tag) {
  return tag == "O" ? "" : place_of_tag(tag) != '\0' ? tag.substr(2) : tag;
}

std::vector<TagRun> group_tags(std::span<const std::string_view> tags) {
  std::vector<TagRun> runs;
  bool is_open = false;
  for (size_t i = 0; i < tags.size(); ++i) {
    const std::string_view type = entity_type(tags[i]);
    const char place = place_of_tag(tags[i]);
    const bool begins = place == 'B' || place == 'S' || place == 'U';
    if (is_open && !begins && runs.back().type == type) {
      runs.back().end = i + 1;
    } else if (!type.empty()) {
      runs.push_back({i, i + 1, type});
    }
    is_open = !type.empty() && (place == 'B' || place == 'I' || place == '\0');
  }
  return runs;
}

}  // namespace headroom
