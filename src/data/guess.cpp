#include "base/resource/archive.h"
#include "base/resource/uri.h"
#include "base/text.h"
#include "data/folders.h"
#include "data/video.h"

namespace headroom {
namespace {

bool holds(const fs::path& folder, const Texts& names) { return !first_of(folder, names).empty(); }

bool holds_ending(const fs::path& folder, std::string_view ending) {
  return any_of(entries_of(folder), [&](const fs::path& entry) {
    return lower(entry.filename().string()).ends_with(ending);
  });
}

bool has_labels_beside(const fs::path& folder) {
  return any_of(entries_of(folder), [](fs::path entry) {
    return has_image_extension(entry) && fs::exists(entry.replace_extension(".txt"));
  });
}

std::string type_of_folder(const fs::path& folder, bool prefers_label_maps) {
  if (prefers_label_maps && holds_label_maps(folder)) return segmentation_dataset_name;
  // First, since its annotations/ has a JSON file too.
  constexpr std::string_view classes = "class-descriptions-boxable.csv";
  if ((holds(folder, {"classnames.csv"}) && holds(folder, {"annotations.csv"})) ||
      holds_ending(folder, classes) || holds_ending(folder / "annotations", classes))
    return "OpenImagesDatasetV6";
  if (holds_ending(folder / "annotations", ".json") || holds_ending(folder, ".coco.json") ||
      holds_ending(folder / "valid", ".coco.json") || holds(folder, {"annotations.json"}))
    return "COCODataset";
  if (holds(folder, {"data.yaml", "dataset.yaml", "data.yml", "val/labels", "valid/labels",
                     "train/labels", "obj.names"}) ||
      (holds(folder, {"classes.txt"}) && has_labels_beside(folder)) ||
      (holds(folder, {"images"}) && holds(folder, {"labels"}) && !holds_label_maps(folder))) {
    return "YOLODataset";
  }
  if (holds(folder, {"depth", "depths", "groundtruth_depth"})) return "DepthDataset";
  return "ImagesDataset";
}

std::optional<std::string> type_of_file(const fs::path& name, bool prefers_label_maps) {
  const std::string extension = extension_of(name);
  if (extension == ".yaml" || extension == ".yml") return "YOLODataset";
  if (extension == ".txt" || extension == ".csv")
    return prefers_label_maps ? segmentation_dataset_name : "DepthDataset";
  if (has_video_extension(name)) return "VideoDataset";
  if (has_image_extension(name) || has_archive_extension(name)) return "ImagesDataset";
  return {};
}

}  // namespace

std::optional<std::pair<std::string, std::string>> guess_dataset(const std::string& location,
                                                                 std::string_view preferred) {
  const bool prefers_label_maps = preferred == segmentation_dataset_name;
  if (location.starts_with("/dev/video")) return {{"VideoDataset", "dataset_root"}};
  const Resource resource = parse_resource(location);
  if (resource.is_repository()) return {{"ImagesDataset", "dataset_root"}};
  if (!resource.is_remote() && fs::is_directory(resource.path))
    return {{type_of_folder(resource.path, prefers_label_maps), "dataset_root"}};
  if (lower(resource.file_name()).ends_with(".json")) return {{"COCODataset", "annotations"}};
  if (const auto type = type_of_file(resource.file_name(), prefers_label_maps))
    return {{*type, "dataset_root"}};
  // A path that is missing gets the error of any dataset.
  if (!resource.is_remote() && !fs::exists(resource.path))
    return {{"ImagesDataset", "dataset_root"}};
  return {};
}

}  // namespace headroom
