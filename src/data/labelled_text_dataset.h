#pragma once

#include "data/dataset.h"

namespace headroom {

inline constexpr Content labelled_texts{"texts, with a class or a score each", false, true,
                                        "LabelledTextDataset"};
inline constexpr Content tagged_texts{"texts with their entities", false, false,
                                      "TaggedTextDataset"};
// A sample has this input beside `text_value` if the table has a second column of text.
inline constexpr const char* text_pair_value = "text_pair";

// Reads a text, or a pair of texts, and perhaps a label from each row of a table or each line.
DatasetType labelled_text_dataset();
// Reads texts with tagged words, in CoNLL's format or JSON Lines, or with entities.
DatasetType tagged_text_dataset();

}  // namespace headroom
