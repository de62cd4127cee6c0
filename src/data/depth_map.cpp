#include "data/depth_map.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "base/mapping.h"
#include "base/text.h"
#include "data/npy.h"
#include "media/image/codecs.h"

namespace headroom {
namespace {

constexpr int64_t max_depth_pixels = 200'000'000;

struct StoredDepth {
  Plane values;
  bool whole_numbers = false;
};

Size checked_map_size(int64_t width, int64_t height) {
  if (width < 1 || height < 1 || width > max_depth_pixels / height)
    throw InputError("{}x{} is empty or past the limit of 200 million pixels", width, height);
  return {static_cast<int>(width), static_cast<int>(height)};
}

StoredDepth depth_from_png(std::string_view bytes) {
  const Image pairs = decode_grey16_png(bytes);
  Plane plane({pairs.width, pairs.height});
  for (size_t i = 0; i < plane.values.size(); ++i)
    plane.values[i] = static_cast<float>(pairs.pixels[2 * i] * 256 + pairs.pixels[2 * i + 1]);
  return {std::move(plane), true};
}

StoredDepth depth_from_npy(const fs::path& path) {
  const Tensor array = load_npy(path);
  Shape shape = array.shape;
  while (shape.size() > 2 && shape.front() == 1) shape.erase(shape.begin());
  while (shape.size() > 2 && shape.back() == 1) shape.pop_back();
  if (shape.size() != 2)
    throw InputError("its shape is {}, and not a height and a width", to_string(array.shape));
  if (size_of(array.type) == 1) throw InputError("{} is too coarse for depth", name_of(array.type));
  Plane plane(checked_map_size(shape[1], shape[0]));
  const Tensor floats = array.copy_as(DataType::float32);
  std::memcpy(plane.values.data(), floats.data, floats.byte_size());
  return {std::move(plane), !is_floating(array.type)};
}

// "Pf", the width, the height, a number that is negative for little-endian data, and the rows from
// the bottom up.
StoredDepth depth_from_pfm(std::string_view bytes) {
  constexpr std::string_view spaces = " \t\r\n";
  std::array<std::string_view, 4> header;
  for (std::string_view& word : header) {
    bytes.remove_prefix(std::min(bytes.find_first_not_of(spaces), bytes.size()));
    word = bytes.substr(0, bytes.find_first_of(spaces));
    bytes.remove_prefix(word.size());
  }
  const auto width = parse_integer(header[1]);
  const auto height = parse_integer(header[2]);
  const double order = parse_number(header[3]).value_or(0);
  if (header[0] != "Pf" || !width || !height || order == 0)
    throw InputError("its header is not that of a PFM file with one channel");
  const Size size = checked_map_size(*width, *height);
  const size_t row_bytes = sizeof(float) * size.width;
  // By the length, since the first value may itself start with a byte that looks like a line's end.
  if (bytes.starts_with("\r\n") && bytes.size() == row_bytes * size.height + 2)
    bytes.remove_prefix(1);
  if (bytes.size() != row_bytes * size.height + 1)
    throw InputError("its length is not that of {}x{} values", size.width, size.height);
  std::string data(bytes.substr(1));
  for (size_t at = 0; order > 0 && at < data.size(); at += sizeof(float))
    std::reverse(&data[at], &data[at + sizeof(float)]);
  Plane plane(size);
  for (int y = 0; y < size.height; ++y)
    std::memcpy(plane.row(size.height - 1 - y), &data[y * row_bytes], row_bytes);
  return {std::move(plane)};
}

StoredDepth decode_depth(const fs::path& path, std::string_view bytes) {
  if (bytes.starts_with("\x89PNG")) return depth_from_png(bytes);
  if (bytes.starts_with("Pf") || bytes.starts_with("PF")) return depth_from_pfm(bytes);
  if (bytes.starts_with("\x93NUMPY")) return depth_from_npy(path);
  throw InputError("it is not a PNG, .npy or .pfm file");
}

Plane in_metres(StoredDepth stored, std::optional<double> units_per_metre) {
  if (stored.whole_numbers && !units_per_metre) {
    throw InputError(
        "it does not say its unit; set the dataset's depth_scale to 1000 for "
        "millimetres, 256 for KITTI or 5000 for TUM");
  }
  for (float& value : stored.values.values) {
    value /= static_cast<float>(units_per_metre.value_or(1));
    if (!std::isfinite(value) || value < 0) value = 0;
  }
  return std::move(stored.values);
}

}  // namespace

bool has_depth_extension(const fs::path& path) {
  const std::string extension = extension_of(path);
  return extension == ".png" || extension == ".npy" || extension == ".pfm";
}

Plane load_depth(const fs::path& path, std::optional<double> units_per_metre) {
  const Mapping file = Mapping::read_only(path);
  try {
    return in_metres(decode_depth(path, file.view()), units_per_metre);
  } catch (const InputError& error) {
    throw InputError("cannot read the depth map {}: {}", path.string(), error.what());
  }
}

}  // namespace headroom
