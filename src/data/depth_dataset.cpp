// Pictures, each with a map of its depth.
#include <cmath>

#include "base/text.h"
#include "data/csv_reader.h"
#include "data/depth_map.h"
#include "data/folders.h"

namespace headroom {
namespace {

using PairVisitor = std::function<bool(Sample, const fs::path& depth)>;

// Rounding the sides of a smaller map changes its proportions by up to this.
constexpr double max_stretch = 0.01;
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

// Lists also hold times and focal lengths.
Texts files_in(Texts row) {
  std::erase_if(row, [](const std::string& cell) {
    return !has_image_extension(cell) && !has_depth_extension(cell);
  });
  return row;
}

void read_pair_list(const fs::path& list, const PairVisitor& visit) {
  const auto separator =
      find_separator(list, "\t;,| ", [](const Texts& row) { return files_in(row).size() >= 2; });
  if (!separator)
    throw InputError("{} is not a list with a picture and its depth map on each line",
                     list.string());
  const fs::path root = list.parent_path();
  CsvReader reader(list, *separator);
  const auto locate = [&](const std::string& name) {
    const fs::path path = listed_path(name);
    // NYU's lists start each relative path with a slash.
    const fs::path file = first_of(root, {path, path.relative_path()});
    if (!fs::is_regular_file(file))
      throw InputError("{}: there is no file {}", reader.where(), (root / path).string());
    return file.lexically_normal();
  };
  std::set<Texts> headings;
  bool begun = false;
  for (Texts row; reader.next(row);) {
    const Texts files = files_in(row);
    if (!begun && files.empty()) headings.insert(row);
    if (row[0].starts_with('#') || headings.contains(row)) continue;
    if (files.size() == 2 && !has_depth_extension(files[1]))
      throw InputError("{}: the picture comes first, and then its .png, .npy or .pfm map",
                       reader.where());
    if (files.size() != 2) {
      throw InputError("{}: expected a picture and its depth map, and the row names {} files",
                       reader.where(), files.size());
    }
    begun = true;
    if (!visit(picture_sample(root, locate(files[0])), locate(files[1]))) return;
  }
}

void for_each_pair(const Parameters& parameters, const PairVisitor& visit) {
  const fs::path root = parameters.get<std::string>("dataset_root");
  (fs::is_directory(root) ? read_pair_folders : read_pair_list)(root, visit);
}

Plane fitted_to_picture(Plane depth, Size picture, const fs::path& file) {
  const Size own = depth.size;
  if (own.width == picture.width && own.height == picture.height) return depth;
  const double stretch =
      static_cast<double>(own.width) / own.height * picture.height / picture.width;
  if (std::abs(stretch - 1) > max_stretch) {
    throw InputError("the depth map {} is {}x{}, and its picture has other proportions: {}x{}",
                     file.string(), own.width, own.height, picture.width, picture.height);
  }
  return resample_depth(depth, picture);
}

void read_depth_dataset(const Parameters& parameters, const SampleVisitor& visit) {
  const auto scale = parameters.find<double>("depth_scale");
  for_each_pair(parameters, [&](Sample sample, const fs::path& depth) {
    sample.truth = [depth, scale](Size size) {
      return Truth{.depth = fitted_to_picture(load_depth(depth, scale), size, depth)};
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
