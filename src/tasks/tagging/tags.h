// Tags such as B-PER, I-PER and O say where entities begin and end, and what they are.
#pragma once

#include <span>

#include "base/text.h"

namespace headroom {

// Returns "PER" for B-PER, a tag with no such prefix as it is, and an empty text for O.
std::string_view entity_type(std::string_view tag);

// An entity is the words from `first` up to `end`.
struct TagRun {
  size_t first = 0;
  size_t end = 0;
  std::string_view type;
};

// Groups the tags of consecutive words as seqeval and conlleval do, in the schemes IOB1, IOB2,
// IOBES and BILOU. The result points into the tags.
std::vector<TagRun> group_tags(std::span<const std::string_view> tags);

}  // namespace headroom
