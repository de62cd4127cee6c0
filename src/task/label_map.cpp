#include "task/label_map.h"

#include <set>

#include "core/text.h"

namespace headroom {
namespace {

std::string comparable(std::string_view name) {
  std::string text = lower(name);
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

using NameIndex = std::map<std::string, std::set<int64_t>>;

NameIndex index_names(const std::vector<std::string>& names) {
  NameIndex parts;
  for (int64_t index = 0; index < std::ssize(names); ++index) {
    parts[comparable(names[index])].insert(index);
    parts[comparable(short_name(names[index]))].insert(index);
    if (starts_with_wordnet_id(names[index])) parts[names[index].substr(0, 9)].insert(index);
  }
  return parts;
}

void map_by_name(const Labels& labels, const std::vector<std::string>& names, LabelMap& map) {
  const NameIndex index = index_names(names);
  for (const auto& [label, info] : labels) {
    const auto exact =
        std::ranges::count(names, label) == 1 ? std::ranges::find(names, label) : names.end();
    const auto found = index.find(comparable(label));
    if (found == index.end()) {
      throw InputError(
          "the dataset's class '{}' is not among the model's class names; the nearest is '{}'",
          label, nearest(label, names));
    }
    if (found->second.size() > 1 && exact == names.end()) {
      throw InputError(
          "the dataset's class '{}' fits {} of the model's classes; label it by number", label,
          found->second.size());
    }
    map.index_of_label[label] =
        exact != names.end() ? exact - names.begin() : *found->second.begin();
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

// As torchvision's and Keras's folder loaders number them in training.
void map_by_order(const Labels& labels, int64_t offset, LabelMap& map) {
  if (offset < 0 || std::ssize(labels) + offset != std::ssize(map.class_names)) {
    throw InputError(
        "the model has {} classes and the dataset {}, so their order tells nothing; give "
        "model_wrapper.class_names or class_names_file",
        map.class_names.size(), labels.size());
  }
  int64_t index = offset;
  for (const auto& [label, info] : labels) {
    map.class_names[index] = label;
    map.index_of_label[label] = index++;
  }
  map.method = "names in sorted order, taken as the model's order";
}

}  // namespace

LabelMap map_labels(const Labels& labels, std::vector<std::string> model_names, int64_t class_count,
                    int64_t offset) {
  if (!model_names.empty() && std::ssize(model_names) != class_count) {
    throw InputError("the model has {} classes, but {} class names are given", class_count,
                     model_names.size());
  }
  LabelMap map;
  for (int64_t index = 0; index < class_count; ++index)
    map.class_names.push_back(std::to_string(index));

  const auto is_number = [](const auto& entry) { return parse_integer(entry.first).has_value(); };
  const auto is_name = [&](const auto& entry) {
    return std::ranges::count(model_names, entry.first) > 0;
  };
  const auto odd = std::ranges::find_if_not(labels, is_number);
  if (odd != labels.end() && 2 * std::ranges::count_if(labels, is_number) >= std::ssize(labels) &&
      !std::ranges::all_of(labels, is_name)) {
    throw InputError(
        "the dataset's label '{}' is not a number, as its others are; if they are all names, give "
        "model_wrapper.class_names",
        odd->first);
  }
  if (odd == labels.end() && !std::ranges::all_of(labels, is_name)) {
    map_by_number(labels, offset, map);
  } else if (!model_names.empty()) {
    map_by_name(labels, model_names, map);
  } else if (!labels.empty()) {
    map_by_order(labels, offset, map);
  }
  std::ranges::transform(model_names, map.class_names.begin(), short_name);
  return map;
}

std::vector<std::string> load_class_names(const fs::path& path) {
  std::string text = read_file(path, 16 * mebibyte);
  if (text.find('\0') != std::string::npos) throw InputError("{} is not UTF-8 text", path.string());
  std::ranges::replace(text, '\r', '\n');
  std::vector<std::string> names;
  for (const std::string& line : split(without_bom(text), '\n')) {
    if (!trim(line).empty()) names.emplace_back(trim(line));
  }
  if (names.empty()) throw InputError("{} holds no class names", path.string());
  return names;
}

}  // namespace headroom
