#include "tasks/detection/category_map.h"

#include <set>

#include "base/error.h"
#include "media/objects/coco_classes.h"

namespace headroom {
namespace {

// YOLO's labels are class numbers in this way. COCO's ids are not.
bool is_numbered_from_0(const Categories& categories) {
  return !categories.empty() && categories.begin()->first == 0 &&
         categories.rbegin()->first == std::ssize(categories) - 1;
}

bool has_no_names(const Categories& categories) {
  return all_of(categories, [](const auto& category) {
    const auto& [number, name] = category;
    return name.empty() || name == std::to_string(number) ||
           name == fmt::format("class {}", number);
  });
}

}  // namespace

CategoryMap map_categories(const Texts& names, int64_t class_count, const Categories& categories) {
  if (class_count == std::ssize(categories) && is_numbered_from_0(categories) &&
      (names.empty() || has_no_names(categories))) {
    CategoryMap map{.method = "numbers of the model's classes, since one side has no names"};
    for (const auto& [category, name] : categories) map.category_of[category] = category;
    return map;
  }
  if (names.empty() && class_count == 1 && categories.size() == 1)
    return {{{0, categories.begin()->first}}, "the only class of both"};

  std::multimap<std::string, int64_t> by_key;
  for (const auto& [category, name] : categories) by_key.emplace(class_key(name), category);
  CategoryMap map;
  std::set<int64_t> known;
  for (int64_t index = 0; index < std::ssize(names); ++index) {
    const std::string key = class_key(names[index]);
    if (key.empty() || !by_key.contains(key)) continue;
    if (by_key.count(key) > 1)
      throw InputError("the dataset has several categories named '{}'", names[index]);
    known.insert(map.category_of[index] = by_key.find(key)->second);
  }
  if (!known.empty()) {
    map.method = known.size() == categories.size()
                     ? "matched by name"
                     : fmt::format(
                           "matched by name; the model knows {} of the dataset's {} "
                           "categories, and the others are not scored",
                           known.size(), categories.size());
    return map;
  }
  throw InputError(
      "the model has {} classes and the dataset {}, and no name is in both; list the model's in "
      "model_wrapper.class_names, in the order of its outputs and as the dataset spells them",
      class_count, categories.size());
}

}  // namespace headroom
