#include "data/yolo_layout.h"

#include "base/text.h"
#include "data/folders.h"

namespace headroom {
namespace {

constexpr int64_t max_keypoints = 10'000;

Texts spellings_of(const std::string& split) {
  return split == "val" ? Texts{"val", "valid", "validation"} : Texts{split};
}

bool is_yaml(const fs::path& file) {
  const std::string extension = extension_of(file);
  return (extension == ".yaml" || extension == ".yml") && !is_system_file(file.filename());
}

// Empty if there is none.
fs::path description_in(const fs::path& folder) {
  if (fs::path usual = first_of(folder, {"data.yaml", "dataset.yaml", "data.yml"}); !usual.empty())
    return usual;
  auto files = entries_of(folder);
  // A scenario may lie there too.
  std::erase_if(files, [](const fs::path& file) {
    if (!is_yaml(file)) return true;
    const Node document = load_document(file);
    return document.find("names") == nullptr && document.find("nc") == nullptr;
  });
  if (files.size() > 1)
    throw InputError("{} has several descriptions; name one as dataset_root", folder.string());
  return files.empty() ? fs::path() : files[0];
}

bool set_keypoints(const std::vector<int64_t>& shape, YoloFormat& format) {
  if (shape.size() != 2 || shape[0] < 1 || shape[0] > max_keypoints || shape[1] < 2 || shape[1] > 3)
    return false;
  format.keypoint_count = shape[0];
  format.keypoint_values = shape[1];
  return true;
}

Categories read_names(const Node& list) {
  if (list.kind == Node::Kind::scalar) list.fail("names must be a list, or a map from numbers");
  Categories names;
  for (const Node& name : list.children) {
    const auto number = list.kind == Node::Kind::map ? parse_integer(name.key) : std::ssize(names);
    if (!number || *number < 0 || *number >= std::ssize(list.children) || names.contains(*number))
      name.fail("classes are numbered from 0 with no gap, and this is '{}'", name.key);
    if (name.kind != Node::Kind::scalar) name.fail("class {} has no name", *number);
    names[*number] = name.text;
  }
  return names;
}

void read_yolo_classes(const Node& document, YoloLayout& layout) {
  if (const Node* names = document.find_given("names")) layout.names = read_names(*names);
  layout.format.class_count = std::ssize(layout.names);
  if (const Node* count = document.find_given("nc")) {
    const int64_t number = parse_integer(count->text).value_or(0);
    if (number < 1 || number > max_yolo_classes) count->fail("nc must be the number of classes");
    if (!layout.names.empty() && number != layout.format.class_count)
      count->fail("nc is {}, and there are {} names", number, layout.names.size());
    layout.format.class_count = number;
  }
  if (const Node* node = document.find_given("kpt_shape")) {
    std::vector<int64_t> shape;
    for (const Node& size : node->children) shape.push_back(parse_integer(size.text).value_or(0));
    if (!set_keypoints(shape, layout.format)) node->fail("kpt_shape must read [POINTS, 2 or 3]");
  }
}

// Roboflow writes ../valid/images for a folder that is beside the description.
fs::path source_in(const fs::path& root, const std::string& entry) {
  const std::string path = listed_path(entry);
  return first_of(root, path.starts_with("../") ? Texts{path, path.substr(3)} : Texts{path})
      .lexically_normal();
}

// Ultralytics takes `path` from the working directory, or from a folder of its own settings. The
// description has then usually moved into the dataset, or beside it.
std::vector<fs::path> possible_roots(const Node& document, const fs::path& folder) {
  const Node* node = document.find_given("path");
  if (node == nullptr) return {folder};
  const fs::path path = listed_path(node->text);
  return {path_from(folder, path), fs::current_path() / path, folder};
}

YoloLayout described_layout(const fs::path& file, const std::string& split) {
  const Node document = load_document(file);
  const Node* sources = nullptr;
  for (const std::string& key : spellings_of(split)) {
    if (sources == nullptr) sources = document.find_given(key);
  }
  if (sources == nullptr)
    throw InputError("{} has no '{}'; choose one that it has with split", file.string(), split);
  Texts entries = collect(sources->children, &Node::text);
  if (sources->kind == Node::Kind::scalar) entries = {sources->text};
  if (entries.empty() || contains(entries, ""))
    sources->fail("{} must be a path, or a list of them", sources->key);

  const auto roots = possible_roots(document, file.parent_path());
  const auto* found =
      find_where(roots, [&](const fs::path& root) { return !source_in(root, entries[0]).empty(); });
  YoloLayout layout{(found != nullptr ? *found : roots[0]).lexically_normal()};
  for (const std::string& entry : entries) {
    layout.sources.push_back(source_in(layout.root, entry));
    if (!layout.sources.back().empty()) continue;
    sources->fail("there is no {}{}", (layout.root / listed_path(entry)).string(),
                  document.find_given("download") != nullptr
                      ? "; fetch the dataset first, since Headroom does not run its download"
                      : "");
  }
  read_yolo_classes(document, layout);
  return layout;
}

fs::path folder_of_split(const fs::path& root, const std::string& split) {
  Texts folders;
  for (const std::string& name : spellings_of(split))
    folders.insert(folders.end(), {"images/" + name, name + "/images"});
  return first_of(root, folders);
}

YoloLayout plain_layout(const fs::path& root, const std::optional<std::string>& chosen) {
  const std::string split = chosen.value_or("val");
  fs::path pictures = folder_of_split(root, split);
  if (pictures.empty()) {
    if (chosen || !folder_of_split(root, "train").empty()) {
      throw InputError("{0} has neither images/{1} nor {1}/images; choose another with split",
                       root.string(), split);
    }
    pictures = fs::is_directory(root / "images") ? root / "images" : root;
  }
  YoloLayout layout{root, {pictures}};
  // labelImg keeps the names among the labels.
  fs::path list = first_of(root, {"classes.txt", "obj.names", "labels/classes.txt"});
  if (list.empty()) list = yolo_label_file(pictures / "classes");
  Texts names = list.empty() ? Texts() : load_lines(list);
  while (!names.empty() && names.back().empty()) names.pop_back();
  for (const std::string& name : names) {
    if (name.empty())
      throw InputError("{}:{}: the class has no name", list.string(), layout.names.size() + 1);
    layout.names.emplace(layout.names.size(), name);
  }
  layout.format.class_count = std::ssize(names);
  return layout;
}

bool for_each_listed(const fs::path& root, const fs::path& list, const PathVisitor& visit) {
  int64_t number = 0;
  for (const std::string& line : load_lines(list)) {
    ++number;
    if (line.empty() || (line.starts_with('#') && !has_image_extension(line))) continue;
    const fs::path path = listed_path(line);
    const fs::path file =
        first_of(list.parent_path(), {path, root / path, fs::absolute(path)}).lexically_normal();
    if (!fs::is_regular_file(file))
      throw InputError("{}:{}: there is no picture {}", list.string(), number, one_line(line));
    if (!visit(file)) return false;
  }
  return true;
}

}  // namespace

YoloLayout find_yolo_layout(const Parameters& parameters) {
  const fs::path root = parameters.get<std::string>("dataset_root");
  const auto split = parameters.find<std::string>("split");
  const fs::path description = fs::is_directory(root) ? description_in(root) : root;
  if (!description.empty() && !is_yaml(description))
    throw InputError("{} is neither a folder, an archive nor a data.yaml", root.string());
  YoloLayout layout = description.empty() ? plain_layout(root, split)
                                          : described_layout(description, split.value_or("val"));
  const auto shape = parameters.find<std::vector<int64_t>>("kpt_shape");
  if (shape && !shape->empty() && !set_keypoints(*shape, layout.format))
    throw InputError("kpt_shape must read [POINTS, 2 or 3]");
  if (const auto count = parameters.find<int64_t>("nc")) {
    if (!layout.names.empty() && *count != std::ssize(layout.names))
      throw InputError("nc is {}, and the dataset names {} classes", *count, layout.names.size());
    layout.format.class_count = *count;
  }
  for (int64_t number = std::ssize(layout.names); number < layout.format.class_count; ++number)
    layout.names[number] = fmt::format("class {}", number);
  return layout;
}

bool for_each_picture(const YoloLayout& layout, const SampleVisitor& visit) {
  return all_of(layout.sources, [&](const fs::path& source) {
    const bool is_folder = fs::is_directory(source);
    std::optional<fs::path> first_folder;
    const PathVisitor take = [&](const fs::path& file) {
      if (!first_folder) first_folder = file.parent_path();
      // Names are as short as they can be while no two are the same.
      const bool alone = is_folder && layout.sources.size() == 1;
      Sample sample = picture_sample(alone ? source : layout.root, file);
      // COCO itself comes as a list, and its results must have COCO's numbers. Another folder may
      // repeat them.
      const Json own_id = picture_sample(file.parent_path(), file).image_id;
      if (!is_folder && layout.sources.size() == 1 && own_id.is_number() &&
          file.parent_path() == first_folder)
        sample.image_id = own_id;
      return visit(sample);
    };
    return is_folder ? for_each_picture(source, take) : for_each_listed(layout.root, source, take);
  });
}

fs::path yolo_label_file(const fs::path& picture) {
  const std::string beside = fs::path(picture).replace_extension(".txt");
  constexpr std::string_view images = "/images/";
  if (const size_t at = beside.rfind(images); at != std::string::npos) {
    fs::path apart = std::string(beside).replace(at, images.size(), "/labels/");
    if (fs::exists(apart)) return apart;
  }
  return fs::exists(beside) ? beside : "";
}

}  // namespace headroom
