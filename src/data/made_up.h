// Some datasets make their samples up. Those time a model and exercise its graphs, but score
// nothing.
#pragma once

#include "data/dataset.h"

namespace headroom {

inline constexpr const char* vowel_dataset_name = "VowelDataset";
DatasetType vowel_dataset();

inline bool is_made_up(const Block& dataset) {
  return dataset.type == shapes_dataset_name || dataset.type == vowel_dataset_name;
}

// Returns the dataset that makes up samples of this kind, if there is one.
inline std::optional<Block> made_up_dataset(const Content& content) {
  if (content != Content::pictures && content != Content::speech) return {};
  return default_block(content == Content::speech ? vowel_dataset() : shapes_dataset());
}

}  // namespace headroom
