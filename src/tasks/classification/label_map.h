// Finds which of a model's outputs each of a dataset's labels means. A wrong guess here gives an
// accuracy that looks real, so whatever is in doubt is refused.
#pragma once

#include "data/selection.h"

namespace headroom {

struct LabelMap {
  std::map<std::string, int64_t> index_of_label;
  Texts class_names;  // One for each output.
  std::string method;
};

// `model_names` may be empty. `offset` is added to labels that are numbers.
LabelMap map_labels(const Labels& labels, Texts model_names, int64_t class_count, int64_t offset);

}  // namespace headroom
