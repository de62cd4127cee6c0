// Pictures, each with a map of its depth.
#include "base/text.h"
#include "data/depth_map.h"
#include "data/folders.h"
#include "data/picture_pairs.h"

namespace headroom {
namespace {

// Further than depth sensors see, and nearer than a room's back wall in millimetres.
constexpr float furthest_usual_m = 1000;

// The picture's name, or that with the one folder's name for the other's, as in KITTI.
fs::path depth_of(const fs::path& picture, const fs::path& pictures, const fs::path& depths) {
  const std::string stem = picture.stem();
  Texts stems = {stem, stem + "_depth"};
  const std::string word = pictures.filename();
  if (const size_t at = stem.find(word); at != std::string::npos)
    stems.push_back(std::string(stem).replace(at, word.size(), depths.filename().string()));
  Texts names;
  for (const std::string& name : stems) {
    for (const char* extension : {".png", ".npy", ".pfm", ".PNG"})
      names.push_back(name + extension);
  }
  const fs::path folder = depths / picture.lexically_relative(pictures).parent_path();
  fs::path found = first_of(folder, names);
  if (found.empty()) {
    throw InputError("{} has no depth map: there is no {}.png, .npy or .pfm", picture.string(),
                     (folder / stem).string());
  }
  return found;
}

void read_pair_folders(const fs::path& root, const PairVisitor& visit) {
  const fs::path pictures = first_of(root, {"images", "image", "rgb", "color"});
  const fs::path depths = first_of(root, {"depth", "depths", "groundtruth_depth"});
  if (pictures.empty() || depths.empty()) {
    throw InputError("{} needs the folders images/ and depth/; or name a list of pairs instead",
                     root.string());
  }
  for_each_picture(pictures, [&](const fs::path& picture) {
    return visit(picture_sample(pictures, picture), depth_of(picture, pictures, depths));
  });
}

void for_each_pair(const Parameters& parameters, const PairVisitor& visit) {
  const fs::path root = parameters.get<std::string>("dataset_root");
  if (fs::is_directory(root)) return read_pair_folders(root, visit);
  read_pair_list(root, {"depth map", ".png, .npy or .pfm", has_depth_extension}, visit);
}

void read_depth_dataset(const Parameters& parameters, const SampleVisitor& visit) {
  const auto scale = parameters.find<double>("depth_scale");
  for_each_pair(parameters, [&](Sample sample, const fs::path& depth) {
    sample.truth = [depth, scale](Size size) {
      return Truth{.depth = fitted_to_picture(load_depth(depth, scale), size,
                                              "the depth map " + depth.string())};
    };
    return visit(sample);
  });
}

void prepare_depth_dataset(Parameters& parameters, Progress& progress) {
  fetch_root_or_file(parameters, progress);
  // The first map tells of a wrong format or a missing unit before anything is measured.
  for_each_pair(parameters, [&](const Sample& /*picture*/, const fs::path& depth) {
    const float furthest =
        std::ranges::max(load_depth(depth, parameters.find<double>("depth_scale")).values);
    if (furthest > furthest_usual_m) {
      progress.note(
          fmt::format("{} reaches {:.0f} m. If its unit is another, set the dataset's depth_scale.",
                      depth.string(), furthest));
    }
    return false;
  });
}

}  // namespace

DatasetType depth_dataset() {
  const ParameterSpecs own = {
      root_parameter("The folder or archive with images/ and depth/, or a file that lists pairs."),
      {"depth_scale", ValueType::number,
       "The stored value of one metre. It is required for maps of whole numbers, and is otherwise "
       "1.",
       between(1e-6, 1e9)}};
  return {{"DepthDataset", "Pictures with depth maps: 16-bit PNG, .npy or .pfm.",
           own + selection_parameters(1)},
          read_depth_dataset,
          prepare_depth_dataset,
          Content::pictures};
}

}  // namespace headroom
