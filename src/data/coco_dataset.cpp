// Pictures with COCO's annotations: COCO itself, and what labelling tools export.
#include "base/environment.h"
#include "base/resource/cache.h"
#include "base/text.h"
#include "data/folders.h"
#include "media/objects/coco_file.h"

namespace headroom {
namespace {

// A path that leaves the folder is one on the machine that did the labelling.
std::string picture_name(const CocoImage& image) {
  const fs::path path = listed_path(image.file_name);
  const bool has_drive = path.native().find(":/") != std::string::npos;
  return stays_inside(path) && !has_drive ? path : path.filename();
}

// Where COCO, CVAT, FiftyOne and Roboflow put the pictures, seen from the annotations or from the
// root.
fs::path find_pictures(const Parameters& parameters, const std::string& first) {
  const fs::path file = parameters.get<std::string>("annotations");
  const std::string stem = file.stem();
  const std::string part = stem.substr(stem.rfind('_') + 1);
  std::vector<fs::path> roots = {file.parent_path(), file.parent_path().parent_path()};
  if (const auto root = parameters.find<std::string>("dataset_root")) {
    roots = {*root};
    if (resolves_inside(file, *root)) roots.insert(roots.begin(), file.parent_path());
  }
  for (const fs::path& root : roots) {
    for (const fs::path& folder :
         {root, root / part, root / "images" / part, root / "images", root / "data"}) {
      if (fs::is_regular_file(folder / first)) return folder;
    }
  }
  throw InputError("the picture {} of {} is not in {}; name its folder in dataset.dataset_root",
                   first, file.string(), roots.back().string());
}

Truth read_truth(const CocoAnnotations& all, const CocoImage& image, Size size) {
  if (size.width != image.size.width || size.height != image.size.height) {
    throw InputError("the picture {} is {}x{}, and its annotations are for {}x{}", image.file_name,
                     size.width, size.height, image.size.width, image.size.height);
  }
  Truth truth{.has_masks = all.has_masks, .keypoint_count = all.keypoint_count};
  for (const CocoObject& object : image.objects)
    truth.objects.push_back(all.has_masks ? object.with_mask(size)
                                          : static_cast<const Annotation&>(object));
  return truth;
}

void read_coco(const Parameters& parameters, const SampleVisitor& visit) {
  const auto all = std::make_shared<const CocoAnnotations>(
      load_coco_annotations(parameters.get<std::string>("annotations")));
  const std::shared_ptr<const Categories> categories(all, &all->categories);
  const fs::path folder = find_pictures(parameters, picture_name(all->images.begin()->second));
  for (const auto& [id, image] : all->images) {
    const std::string name = picture_name(image);
    Sample sample{.name = name, .file = folder / name, .image_id = to_json(id)};
    sample.truth = [all, categories, listed = &image](Size size) {
      Truth truth = read_truth(*all, *listed, size);
      truth.categories = categories;
      return truth;
    };
    if (!visit(sample)) return;
  }
}

void check_annotations(const Parameters& parameters, Progress& progress) {
  const auto file = parameters.get<std::string>("annotations");
  const CocoAnnotations all = load_coco_annotations(file);
  std::map<std::string, std::string> written_as;
  for (const auto& [id, image] : all.images) {
    const std::string name = picture_name(image);
    if (!stays_inside(name))
      throw InputError("{}: the image {} has no file_name", file, dump_json(to_json(id)));
    if (const std::string& first = written_as.emplace(name, image.file_name).first->second;
        first != image.file_name) {
      throw InputError(
          "{}: '{}' and '{}' would be one picture; give their paths from the dataset's folder",
          file, first, image.file_name);
    }
  }
  if (all.count_without_mask > 0)
    progress.note(fmt::format("No masks are scored, since {} of the annotations have none.",
                              all.count_without_mask));
}

fs::path only_annotations(const fs::path& root) {
  Texts files;
  for (const fs::path& folder : {root, root / "annotations", root / "valid"}) {
    for (const fs::path& file : entries_of(folder)) {
      if (extension_of(file) == ".json" && !file.filename().string().starts_with('.'))
        files.push_back(file);
    }
  }
  if (files.size() == 1) return files[0];
  throw InputError(
      "{} holds {}; name the file to score against, with --dataset or dataset.annotations",
      root.string(), files.empty() ? "no COCO annotations" : join(files));
}

void prepare_coco(Parameters& parameters, Progress& progress) {
  if (parameters.has("dataset_root")) fetch_root(parameters, progress);
  if (const auto file = parameters.find<std::string>("annotations")) {
    parameters.set("annotations", fs::absolute(fetch_file(parse_resource(*file), progress)));
  } else if (parameters.has("dataset_root")) {
    const fs::path root = inside_only_folder(parameters.get<std::string>("dataset_root"));
    parameters.set("dataset_root", root);
    parameters.set("annotations", only_annotations(root));
  } else {
    throw InputError("COCODataset needs 'annotations' or 'dataset_root'");
  }
  check_annotations(parameters, progress);
}

// It takes the user's folder, or else COCO's own archives in the cache.
Block resolve_2017(Parameters parameters, Progress& progress) {
  const auto part = parameters.get<std::string>("dataset_type");
  const bool of_people = parameters.get<std::string>("task") == "pose_estimation";
  const std::string name =
      fmt::format("annotations/{}_{}.json", of_people ? "person_keypoints" : "instances", part);
  const Resource root = parse_resource(parameters.get<std::string>("dataset_root"));
  if (root.is_remote() || fs::is_regular_file(root.path) || fs::exists(root.path / name)) {
    fetch_root(parameters, progress);
    Block coco = block_with(coco_dataset(), parameters);
    coco.parameters.set("annotations", parameters.get<fs::path>("dataset_root") / name);
    check_annotations(coco.parameters, progress);
    return coco;
  }
  if (!parameters.get<bool>("download_dataset"))
    throw InputError("{} has no {}, and download_dataset is off", root.display, name);
  const std::string site =
      environment("HEADROOM_COCO_MIRROR").value_or("http://images.cocodataset.org");
  const auto unpacked = [&](const std::string& archive) {
    return fetch_folder(parse_resource(site + archive), progress);
  };
  Block coco = block_with(coco_dataset(), parameters);
  coco.parameters.set("annotations", unpacked("/annotations/annotations_trainval2017.zip") / name);
  coco.parameters.set("dataset_root", unpacked(fmt::format("/zips/{}.zip", part)));
  return coco;
}

}  // namespace

DatasetType coco_dataset() {
  const ParameterSpecs own = {
      {"annotations", ValueType::location, "COCO's JSON. By default the only one in dataset_root."},
      {"dataset_root", ValueType::location,
       "The pictures' folder, or the one above it. By default it is found beside the "
       "annotations."}};
  return {{"COCODataset", "Pictures with boxes, masks or keypoints in COCO's JSON.",
           own + selection_parameters(1)},
          read_coco,
          prepare_coco,
          Content::pictures};
}

DatasetType coco_2017_dataset() {
  const ParameterSpecs own = {
      root_parameter("The folder with annotations/ and val2017/."),
      {"download_dataset", ValueType::boolean, "If they are not there, fetch them into the cache.",
       true},
      {"dataset_type", ValueType::text, "Which part of COCO to read.", "val2017",
       one_of({"val2017", "train2017"})},
      {"task", ValueType::text,
       "pose_estimation reads the people's keypoints, and the others all objects.",
       "object_detection",
       one_of({"object_detection", "instance_segmentation", "pose_estimation"})}};
  DatasetType type{{"COCODataset2017", "COCO 2017, which is downloaded if it is missing.",
                    own + selection_parameters(0.2)},
                   read_coco,
                   {},
                   Content::pictures};
  type.resolve = resolve_2017;
  return type;
}

}  // namespace headroom
