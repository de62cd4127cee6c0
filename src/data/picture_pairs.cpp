#include "data/picture_pairs.h"

#include <cmath>

#include "base/text.h"
#include "data/csv_reader.h"
#include "data/folders.h"

namespace headroom {
namespace {

// Rounding the sides of a smaller map changes its proportions by up to this.
constexpr double max_stretch = 0.01;

// Lists also hold times and focal lengths.
Texts files_in_row(Texts row, const MapKind& kind) {
  std::erase_if(row, [&](const std::string& cell) {
    return !has_image_extension(cell) && !kind.has_extension(cell);
  });
  return row;
}

}  // namespace

void read_pair_list(const fs::path& list, const MapKind& kind, const PairVisitor& visit) {
  const auto separator = find_separator(
      list, "\t;,| ", [&](const Texts& row) { return files_in_row(row, kind).size() >= 2; });
  if (!separator)
    throw InputError("{} is not a list with a picture and its {} on each line", list.string(),
                     kind.name);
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
    const Texts files = files_in_row(row, kind);
    if (!begun && files.empty()) headings.insert(row);
    if (row[0].starts_with('#') || headings.contains(row)) continue;
    if (files.size() == 2 && !kind.has_extension(files[1]))
      throw InputError("{}: the picture comes first, and then its {} map", reader.where(),
                       kind.extensions);
    if (files.size() != 2) {
      throw InputError("{}: expected a picture and its {}, and the row names {} files",
                       reader.where(), kind.name, files.size());
    }
    begun = true;
    if (!visit(picture_sample(root, locate(files[0])), locate(files[1]))) return;
  }
}

Plane resample_nearest(const Plane& map, Size size) {
  const auto nearest = [](int64_t at, int64_t from, int64_t to) {
    return static_cast<int>((2 * at + 1) * from / (2 * to));
  };
  Plane result(size);
  for (int y = 0; y < size.height; ++y) {
    const float* source = map.view().row(nearest(y, map.size.height, size.height));
    float* target = result.row(y);
    for (int x = 0; x < size.width; ++x) target[x] = source[nearest(x, map.size.width, size.width)];
  }
  return result;
}

Plane fitted_to_picture(Plane map, Size picture, const std::string& shown) {
  const Size own = map.size;
  if (own == picture) return map;
  const double stretch =
      static_cast<double>(own.width) / own.height * picture.height / picture.width;
  if (std::abs(stretch - 1) > max_stretch) {
    throw InputError("{} is {}x{}, and its picture has other proportions: {}x{}", shown, own.width,
                     own.height, picture.width, picture.height);
  }
  return resample_nearest(map, picture);
}

}  // namespace headroom
