#pragma once

#include "data/dataset.h"

namespace headroom {

inline constexpr Content labelled_texts{"texts with a class each", false, true,
                                        "LabelledTextDataset"};
// A sample has this input beside `text_value` if the table has a second column of text.
inline constexpr const char* text_pair_value = "text_pair";

// Reads a table with a text, or a pair of texts, and a label in each row.
DatasetType labelled_text_dataset();

}  // namespace headroom
