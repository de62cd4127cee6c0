// Finds which of a dataset's categories each of a model's classes is.
#pragma once

#include "base/text.h"
#include "media/objects/object.h"

namespace headroom {

struct CategoryMap {
  // Classes that the dataset does not have are absent.
  std::map<int64_t, int64_t> category_of;
  // A report states the mapping in these words.
  std::string method;
};

// Matches by name. If either side has no names, only categories that are numbered as the model's
// classes are accepted.
CategoryMap map_categories(const Texts& names, int64_t class_count, const Categories& categories);

}  // namespace headroom
