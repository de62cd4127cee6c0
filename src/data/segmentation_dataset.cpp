// Pictures, each with a map of its pixels' classes, as PASCAL VOC, ADE20K, Cityscapes,
// MMSegmentation, CVAT and Roboflow lay them out.
#include <cmath>

#include "base/resource/cache.h"
#include "base/text.h"
#include "data/folders.h"
#include "data/label_map_file.h"
#include "data/picture_pairs.h"
#include "record/values.h"

namespace headroom {
namespace {

constexpr std::string_view mask_ending = "_mask.png";
constexpr std::string_view cityscapes_ids = "_gtFine_labelIds.png";
// Cityscapes scores these of its ids, which models number in this order.
constexpr std::array scored_cityscapes_ids = {7,  8,  11, 12, 13, 17, 19, 20, 21, 22,
                                              23, 24, 25, 26, 27, 28, 31, 32, 33};

bool is_png(const fs::path& file) { return extension_of(file) == ".png"; }
bool is_named_as_mask(const fs::path& file) {
  return lower(file.filename().string()).ends_with(mask_ending);
}

// Returns the first of the subfolders that exists, in whichever case it is spelled.
fs::path subfolder_among(const fs::path& folder, std::string_view names) {
  const std::vector<fs::path> entries = entries_of(folder);
  for (const std::string& name : words(names)) {
    for (const fs::path& entry : entries) {
      if (lower(entry.filename().string()) == name && fs::is_directory(entry)) return entry;
    }
  }
  return {};
}

fs::path split_of(const fs::path& folder, const Text& split) {
  const fs::path found = subfolder_among(folder, lower(split.value_or("val valid validation")));
  return found.empty() ? folder : found;
}

struct MapFolders {
  fs::path root;
  // These two are the same folder if each map lies beside its picture.
  fs::path pictures;
  fs::path maps;
};

// The split may be a folder above the pictures and the maps, or one in each.
std::optional<MapFolders> find_map_folders(const fs::path& given, const Text& split) {
  const fs::path root = split_of(given, split);
  const fs::path pictures =
      subfolder_among(root, "images image jpegimages leftimg8bit img_dir imgs img rgb");
  const fs::path maps = subfolder_among(
      root, "masks mask segmentationclass gtfine ann_dir annotations labels label gt");
  if (pictures.empty() || maps.empty()) {
    const bool has_masks = !for_each_sorted(root, std::not_fn(is_named_as_mask));
    return has_masks ? std::optional(MapFolders{root, root, root}) : std::nullopt;
  }
  // YOLO's labels/ and COCO's annotations/ hold no PNG files.
  if (for_each_picture(maps, std::not_fn(is_png))) return {};
  return MapFolders{root, split_of(pictures, split), split_of(maps, split)};
}

fs::path label_map_of(const fs::path& picture, const MapFolders& folders) {
  const std::string stem = picture.stem();
  const std::string scene = replace_all(stem, "_leftImg8bit", "");
  Texts names = {stem + std::string(mask_ending), stem + "_mask.PNG"};
  if (folders.pictures != folders.maps) {
    names.insert(names.begin(), {stem + ".png", stem + ".PNG"});
    append(names, Texts{picture.filename().string() + ".png", stem + "_L.png",
                        scene + "_gtFine_labelTrainIds.png", scene + std::string(cityscapes_ids)});
  }
  const fs::path folder = folders.maps / picture.lexically_relative(folders.pictures).parent_path();
  fs::path found = first_of(folder, names);
  if (found.empty())
    throw InputError("{} has no label map: there is no {}", picture.string(),
                     (folder / names[0]).string());
  return found;
}

// PASCAL VOC keeps all pictures in one folder, and lists those of each split.
std::optional<std::set<std::string>> listed_pictures(const fs::path& root, const Text& split) {
  const fs::path list = root / "ImageSets/Segmentation" / (split.value_or("val") + ".txt");
  if (!fs::is_regular_file(list)) return {};
  const Texts names = load_lines(list);
  return std::set(names.begin(), names.end());
}

void for_each_labelled_picture(const Parameters& parameters, const PairVisitor& visit) {
  const fs::path root = parameters.get<std::string>("dataset_root");
  if (!fs::is_directory(root)) return read_pair_list(root, {"label map", ".png", is_png}, visit);
  const Text split = parameters.find<std::string>("split");
  const auto folders = find_map_folders(root, split);
  if (!folders) {
    throw InputError(
        "{} needs the folders images/ and masks/ with PNG files, or a NAME_mask.png beside each "
        "picture; or name a list of pairs instead",
        root.string());
  }
  const auto listed = listed_pictures(root, split);
  if (split && !listed && folders->root == root &&
      lower(folders->pictures.filename().string()) != lower(*split))
    throw InputError("{} has no split '{}'", root.string(), *split);
  for_each_picture(folders->pictures, [&](const fs::path& picture) {
    if (is_named_as_mask(picture) || (listed && !listed->contains(picture.stem()))) return true;
    return visit(picture_sample(folders->pictures, picture), label_map_of(picture, *folders));
  });
}

ClassList class_list_of(const Parameters& parameters) {
  const Text file = parameters.find<std::string>("class_list");
  return file ? load_class_list(*file) : ClassList();
}

float cityscapes_class(float id) {
  const auto* found = std::ranges::find(scored_cityscapes_ids, static_cast<int>(id));
  return found != scored_cityscapes_ids.end()
             ? static_cast<float>(found - scored_cityscapes_ids.begin())
             : NAN;
}

void read_segmentation_dataset(const Parameters& parameters, const SampleVisitor& visit) {
  const auto classes = std::make_shared<const ClassList>(class_list_of(parameters));
  const bool is_binary = parameters.find<bool>("binary") == true;
  const auto ignored = parameters.find<float>("ignore_index").value_or(is_binary ? -1 : 255);
  for_each_labelled_picture(parameters, [&](Sample sample, const fs::path& file) {
    sample.truth = [=](Size size) {
      Truth truth{.label_map = fitted_to_picture(load_label_map(file, *classes), size,
                                                 "the label map " + file.string())};
      const bool has_ids = file.string().ends_with(cityscapes_ids);
      for (float& value : truth.label_map.values) {
        if (has_ids) value = cityscapes_class(value);
        value = value == ignored ? NAN : is_binary ? std::min(value, 1.F) : value;
      }
      // A list may number a binary map's object 255, and Cityscapes' classes by their ids.
      if (!classes->names.empty() && !is_binary && !has_ids)
        truth.label_names = {classes, &classes->names};
      return truth;
    };
    return visit(sample);
  });
}

// If 255 were taken as not to be scored in such maps, a model that finds nothing would be perfect.
bool has_black_and_white_maps(const Parameters& parameters) {
  constexpr int most_maps = 20;
  const ClassList classes = class_list_of(parameters);
  int with_white = 0;
  bool has_other = false;
  for_each_labelled_picture(parameters, [&](const Sample& /*picture*/, const fs::path& file) {
    const Plane map = load_label_map(file, classes);
    has_other = any_of(map.values, [](float value) { return value != 0 && value != 255; });
    with_white += contains(map.values, 255.F) ? 1 : 0;
    return !has_other && with_white < most_maps;
  });
  return with_white > 0 && !has_other;
}

fs::path find_class_list(const fs::path& root, const Text& split) {
  const Texts names = words(
      "labelmap.txt classes.txt class_names.txt _classes.csv classes.csv class_dict.csv "
      "label_colors.txt id2label.json");
  if (!fs::is_directory(root)) return first_of(root.parent_path(), names);
  const fs::path of_split = first_of(split_of(root, split), names);
  return of_split.empty() ? first_of(root, names) : of_split;
}

void prepare_segmentation_dataset(Parameters& parameters, Progress& progress) {
  const fs::path root = fetch_root_or_file(parameters, progress);
  const Text given = parameters.find<std::string>("class_list");
  const fs::path list = given ? fetch_file(parse_resource(*given), progress)
                              : find_class_list(root, parameters.find<std::string>("split"));
  if (!list.empty()) parameters.set("class_list", list);
  // This also tells of a wrong format before anything is measured.
  const bool looks_binary = has_black_and_white_maps(parameters);
  if (!looks_binary || parameters.has("binary") || parameters.has("ignore_index")) return;
  parameters.set("binary", true);
  progress.note("The label maps hold only 0 and 255, so 255 is taken for the class 1.");
}

}  // namespace

bool holds_label_maps(const fs::path& folder) { return find_map_folders(folder, {}).has_value(); }

DatasetType segmentation_dataset() {
  using enum ValueType;
  const ParameterSpecs own = {
      root_parameter("The folder or archive with images/ and masks/, or a file that lists pairs."),
      {"split", text, "The split to read. By default val, valid or validation, if there is one."},
      {"class_list", location,
       "A file that names the classes, with their numbers or colours. By default one such as "
       "classes.txt or labelmap.txt in the folder."},
      {"ignore_index", integer, "Pixels of this class are not scored. By default it is 255.",
       between(-1, 65535)},
      {"binary", boolean,
       "Every value but 0 is the class 1. By default this is so if the maps hold only 0 and 255."}};
  return {{segmentation_dataset_name, "Pictures with a PNG map of each pixel's class.",
           own + selection_parameters(1)},
          read_segmentation_dataset,
          prepare_segmentation_dataset,
          Content::pictures};
}

}  // namespace headroom
