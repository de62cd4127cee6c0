// This reads Open Images in its makers' layout, or a subset with annotations.csv and img/.
#include "base/resource/cache.h"
#include "data/folders.h"
#include "data/open_images_download.h"
#include "media/objects/mask.h"

namespace headroom::open_images {
namespace {

struct Folder {
  Tables tables;
  fs::path classes;
  fs::path pictures;
  bool is_subset = false;
};

// `tables.objects` is empty if the folder has neither layout.
Folder find_folder(const fs::path& root, const Parameters& parameters) {
  if (fs::exists(root / "annotations.csv")) {
    return {{root / "annotations.csv", first_of(root, {"verified.csv"})},
            root / "classnames.csv",
            root / "img",
            true};
  }
  const auto table = [&](const std::string& name) {
    return first_of(root,
                    {name, "annotations/" + name, "oidv7-" + name, "annotations/oidv7-" + name});
  };
  const auto part = parameters.get<std::string>("download_annotations_type");
  const fs::path classes = table(classes_file_name);
  const fs::path pictures = first_of(root, {part, "images/" + part, "OpenImages/" + part});
  return {{table(objects_file_name(part, wants_masks(parameters))), table(labels_file_name(part)),
           table(hierarchy_file_name)},
          classes.empty() ? root / classes_file_name : classes,
          pictures.empty() ? root / part : pictures};
}

// A subset's table holds the classes that were chosen when it was downloaded.
Classes classes_of(const Folder& folder, const Parameters& parameters) {
  if (folder.is_subset && parameters.get<std::string>("classes") == "coco")
    return read_classes(folder.classes);
  return chosen_classes(parameters, [&] { return read_classes(folder.classes); });
}

fs::path mask_path(const fs::path& root, const std::string& part, const std::string& name) {
  const std::string archive = fmt::format("{}-masks-{}", part, name[0]);
  Texts places;
  for (const std::string& place : {std::string("masks"), part + "-masks", archive,
                                   fmt::format("{}-masks/{}", part, archive)}) {
    places.push_back(fmt::format("{}/{}", place, name));
  }
  fs::path file = first_of(root, places);
  if (file.empty()) throw InputError("the mask {} is missing", (root / places[0]).string());
  return file;
}

// `mask` is empty for a box alone.
Annotation annotation_of_row(const ObjectRow& mark, const fs::path& mask, Size size) {
  Annotation object;
  object.label = mark.category;
  object.box = {mark.box.x * size.width, mark.box.y * size.height, mark.box.width * size.width,
                mark.box.height * size.height};
  object.area = object.box.area();
  object.crowd = mark.is_group;
  if (!mask.empty()) {
    // Masks were drawn at another size than the pictures are published at.
    object.mask = mask_of(resize(with_channels(load_image(mask), 1), size, "nearest"));
    object.area = static_cast<double>(area(object.mask));
  }
  return object;
}

// Not every class that was seen has masks, so for those only its absence can be relied on.
std::set<int64_t> verified_in(const Picture& picture, bool from_masks) {
  std::set<int64_t> categories;
  for (const ObjectRow& mark : picture.marks) categories.insert(mark.category);
  for (const auto& [category, seen] : picture.verified_labels) {
    if (!seen || !from_masks) categories.insert(category);
  }
  return categories;
}

void read_open_images_dataset(const Parameters& parameters, const SampleVisitor& visit) {
  const fs::path root = parameters.get<std::string>("dataset_root");
  const auto part = parameters.get<std::string>("download_annotations_type");
  const Folder folder = find_folder(root, parameters);
  const Classes classes = classes_of(folder, parameters);
  const auto categories = std::make_shared<Categories>();
  for (const std::string& name : classes.names) categories->emplace(categories->size(), name);

  // The makers' tables list every picture, and few people fetch them all.
  std::set<std::string> present;
  for (const fs::path& file : entries_of(folder.pictures)) {
    if (file.extension() == ".jpg") present.insert(file.stem());
  }
  const Pictures pictures = read_tables(folder.tables, classes, [&](const std::string& id) {
    return folder.is_subset || present.contains(id);
  });
  const bool with_masks = wants_masks(parameters);
  for (const auto& [id, picture] : pictures) {
    if (with_masks && picture.marks.empty()) continue;
    Truth known = {.categories = categories, .has_masks = with_masks};
    if (!folder.tables.labels.empty()) known.verified = verified_in(picture, with_masks);
    std::vector<std::pair<ObjectRow, fs::path>> marks;
    for (const ObjectRow& mark : picture.marks) {
      if (with_masks && mark.mask_file.empty()) {
        throw InputError("{} has no column MaskPath, which the task instance_segmentation needs",
                         folder.tables.objects.string());
      }
      marks.emplace_back(mark, with_masks ? mask_path(root, part, mark.mask_file) : fs::path());
    }
    const auto truth = [known, marks](Size size) {
      Truth result = known;
      for (const auto& [mark, mask] : marks)
        result.objects.push_back(annotation_of_row(mark, mask, size));
      return result;
    };
    const std::string name = id + ".jpg";
    if (!visit({.name = name, .file = folder.pictures / name, .image_id = id, .truth = truth}))
      return;
  }
}

// A folder with anything of the makers' in it is the user's own, and gets no download.
bool needs_download(const fs::path& root, const Parameters& parameters) {
  if (fs::is_regular_file(root)) return false;
  const Folder folder = find_folder(root, parameters);
  return folder.tables.objects.empty() && !fs::exists(folder.classes) &&
         !fs::exists(folder.pictures);
}

void prepare_open_images_dataset(Parameters& parameters, Progress& progress) {
  if (const auto classes = parameters.get<std::string>("classes");
      classes != "coco" && classes != "all") {
    parameters.set("classes", fs::absolute(classes));
  }
  const Resource given = parse_resource(parameters.get<std::string>("dataset_root"));
  if (parameters.get<bool>("download_dataset") && !given.is_remote() &&
      needs_download(given.path, parameters)) {
    download_into(given.path, parameters, progress);
  }
  const fs::path root = fetch_root_or_file(parameters, progress);
  expect_same_download(root, parameters);

  const Folder folder = find_folder(root, parameters);
  const auto part = parameters.get<std::string>("download_annotations_type");
  if (folder.tables.objects.empty()) {
    throw InputError("{} has neither annotations.csv nor {}", root.string(),
                     objects_file_name(part, wants_masks(parameters)));
  }
  if (folder.is_subset && !fs::exists(root / "download.json")) {
    progress.note("The folder is read as it is: the download_ parameters choose nothing in it.");
  }
  if (!fs::is_directory(folder.pictures))
    throw InputError("the dataset's folder of pictures, {}, is missing", folder.pictures.string());
  if (folder.tables.labels.empty()) {
    progress.note(
        "The dataset has no verified labels, so finding an object that nobody looked "
        "for counts as a mistake.");
  }
  if (folder.tables.hierarchy.empty() && !folder.is_subset) {
    progress.note(fmt::format("The dataset has no {}, so a man does not count as a person.",
                              hierarchy_file_name));
  }
}

}  // namespace
}  // namespace headroom::open_images

namespace headroom {

DatasetType open_images_dataset() {
  const ParameterSpecs own = {
      root_parameter(
          "The folder or archive, with a subset's annotations.csv or the makers' tables."),
      {"task", ValueType::text, "Whether to read boxes, or masks too.", "object_detection",
       one_of({"object_detection", "instance_segmentation"})},
      {"classes", ValueType::text,
       "The classes to score: coco for those that COCO also has, all, or a CSV file of ids and "
       "names.",
       "coco"},
      {"download_dataset", ValueType::boolean, "Fetch it into dataset_root if it is not there.",
       true},
      {"download_annotations_type", ValueType::text, "Which part to fetch and to read.",
       "validation", one_of({"train", "validation", "test"})},
      {"download_num_bboxes_per_class", ValueType::integer,
       "How many pictures to fetch for each class.", 200, at_least(1)},
      {"download_seed", ValueType::integer, "The seed that picks the pictures to fetch.", 12345}};
  return {
      {"OpenImagesDatasetV6", "Open Images, with boxes or masks.", own + selection_parameters(0.2)},
      open_images::read_open_images_dataset,
      open_images::prepare_open_images_dataset,
      Content::pictures};
}

}  // namespace headroom
