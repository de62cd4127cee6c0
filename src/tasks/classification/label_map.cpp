#include "tasks/classification/label_map.h"

#include <set>

#include "base/text.h"
#include "base/unicode.h"

namespace headroom {
namespace {

std::string comparable(std::string_view name) {
  std::string text = folded(name);
  std::ranges::replace_if(text, [](char c) { return c == '_' || c == '-'; }, ' ');
  return join(words(text), " ");
}

bool starts_with_wordnet_id(const std::string& name) {
  return name.size() > 10 && name[0] == 'n' && name[9] == ' ' && parse_integer(name.substr(1, 8));
}

// ImageNet's lists read "n01440764 tench, Tinca tinca", and datasets use any part of that.
std::string short_name(const std::string& name) {
  return split(starts_with_wordnet_id(name) ? name.substr(10) : name, ',')[0];
}

// Finds a model's classes by a name, by its first synonym or by its WordNet id.
class NameIndex {
 public:
  explicit NameIndex(const Texts& names) {
    for (int64_t index = 0; index < std::ssize(names); ++index) {
      const std::string& name = names[index];
      exact_[name].insert(index);
      alike_[comparable(name)].insert(index);
      alike_[comparable(short_name(name))].insert(index);
      if (starts_with_wordnet_id(name)) alike_[name.substr(0, 9)].insert(index);
    }
  }

  bool has_exactly(const std::string& name) const { return exact_.contains(name); }

  const std::set<int64_t>& alike(const std::string& name) const {
    for (const std::string& form : {name, short_name(name)}) {
      if (const auto* found = find_value(alike_, comparable(form))) return *found;
    }
    return none_;
  }

  // The same spelling settles a name that several classes share but for their case.
  const std::set<int64_t>& best(const std::string& name) const {
    return has_exactly(name) ? exact_.at(name) : alike(name);
  }

 private:
  std::map<std::string, std::set<int64_t>> exact_;
  std::map<std::string, std::set<int64_t>> alike_;
  std::set<int64_t> none_;
};

[[noreturn]] void refuse_name(const std::string& name, const Texts& names, size_t fitting) {
  if (fitting == 0) {
    throw InputError(
        "the dataset's class '{}' is not among the model's class names; the nearest is '{}'", name,
        nearest(name, names));
  }
  throw InputError("the dataset's class '{}' fits {} of the model's classes; label it by number",
                   name, fitting);
}

void map_by_name(const Labels& labels, const Texts& names, const NameIndex& index, LabelMap& map) {
  for (const auto& [label, info] : labels) {
    const std::set<int64_t>& found = index.best(label);
    if (found.size() != 1) refuse_name(label, names, found.size());
    map.index_of_label[label] = *found.begin();
  }
  map.method = "matched with the model's class names";
}

void map_by_number(const Labels& labels, int64_t offset, LabelMap& map) {
  for (const auto& [label, info] : labels) {
    const int64_t index = parse_integer(label).value() + offset;
    if (index < 0 || index >= std::ssize(map.class_names)) {
      throw InputError(
          "the dataset has the label {}, but the model's classes are 0 to {}; if its labels "
          "start at 1, set model_wrapper.label_offset to -1",
          label, map.class_names.size() - 1);
    }
    map.index_of_label[label] = index;
    if (!info.name.empty()) map.class_names[index] = info.name;
  }
  map.method = offset == 0 ? "numbers of the model's outputs"
                           : fmt::format("numbers of the model's outputs, after adding {}", offset);
}

// The dataset gives each class a number and a name. Lists spell some names differently, so numbers
// count if one offset makes them agree with most names and contradict none. Otherwise names do.
void map_named_numbers(const Labels& labels, const Texts& names, const NameIndex& index,
                       int64_t given_offset, LabelMap& map) {
  int64_t offset = given_offset;
  const auto agrees = [&](const Labels::value_type& entry) {
    const std::set<int64_t>& found = index.alike(entry.second.name);
    return entry.second.name.empty() || found.empty() ||
           found.contains(parse_integer(entry.first).value() + offset);
  };
  int64_t named = 0;
  int64_t known = 0;
  for (const auto& entry : labels) {
    if (entry.second.name.empty()) continue;
    ++named;
    const std::set<int64_t>& found = index.alike(entry.second.name);
    known += found.empty() ? 0 : 1;
    if (found.size() == 1 && !agrees(entry))
      offset = *found.begin() - parse_integer(entry.first).value();
  }
  if (2 * known >= named && all_of(labels, agrees)) {
    map_by_number(labels, offset, map);
    if (offset != given_offset)
      map.method += fmt::format(", as the names of {} classes show", known);
    return;
  }
  for (const auto& [label, info] : labels) {
    const std::set<int64_t>& found = index.best(info.name);
    if (found.size() != 1) refuse_name(info.name.empty() ? label : info.name, names, found.size());
    map.index_of_label[label] = *found.begin();
  }
  map.method = "matched with the model's class names, which contradict the dataset's numbers";
}

// ILSVRC's 1000 classes are numbered in the order of their WordNet ids.
bool is_all_of_imagenet(const Labels& labels) {
  return labels.size() == 1000 && labels.begin()->first == "n01440764" &&
         labels.rbegin()->first == "n15075141";
}

void map_imagenet(const Labels& labels, int64_t offset, LabelMap& map) {
  Labels numbered;
  for (const auto& [label, info] : labels) numbered[std::to_string(numbered.size())].name = label;
  map_by_number(numbered, offset, map);
  map.index_of_label.clear();
  for (const auto& [label, info] : labels)
    map.index_of_label.emplace(label, std::ssize(map.index_of_label) + offset);
  map.method = "ImageNet's WordNet ids, as ILSVRC numbers them";
}

}  // namespace

LabelMap map_labels(const Labels& labels, Texts model_names, int64_t class_count, int64_t offset) {
  if (!model_names.empty() && std::ssize(model_names) != class_count) {
    throw InputError("the model has {} classes, but {} class names are given", class_count,
                     model_names.size());
  }
  LabelMap map;
  for (int64_t number = 0; number < class_count; ++number)
    map.class_names.push_back(std::to_string(number));

  const auto is_number = [](const auto& entry) { return parse_integer(entry.first).has_value(); };
  const NameIndex index(model_names);
  const auto is_name = [&](const auto& entry) { return index.has_exactly(entry.first); };
  const auto odd = std::ranges::find_if_not(labels, is_number);
  if (odd != labels.end() && 2 * count_if(labels, is_number) >= std::ssize(labels) &&
      !all_of(labels, is_name)) {
    throw InputError(
        "the dataset's label '{}' is not a number, as its others are; if they are all names, give "
        "model_wrapper.class_names",
        odd->first);
  }
  const bool has_background = !model_names.empty() && comparable(model_names[0]) == "background";
  const int64_t imagenet_offset = has_background ? 1 : offset;
  if (odd == labels.end() && !all_of(labels, is_name)) {
    if (model_names.empty()) {
      map_by_number(labels, offset, map);
    } else {
      map_named_numbers(labels, model_names, index, offset, map);
    }
  } else if (is_all_of_imagenet(labels) && index.alike(labels.begin()->first).empty() &&
             class_count == 1000 + imagenet_offset &&
             (model_names.empty() || index.alike("tench").contains(imagenet_offset))) {
    map_imagenet(labels, imagenet_offset, map);
  } else if (!model_names.empty()) {
    map_by_name(labels, model_names, index, map);
  } else if (!labels.empty()) {
    throw InputError(
        "the dataset's classes have names, such as '{}', and the model does not name its {}; list "
        "them in the order of its outputs in model_wrapper.class_names or class_names_file",
        labels.begin()->first, class_count);
  }
  std::ranges::transform(model_names, map.class_names.begin(), short_name);
  return map;
}

}  // namespace headroom
