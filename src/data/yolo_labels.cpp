#include "data/yolo_labels.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "data/folders.h"
#include "media/objects/coco_file.h"
#include "media/objects/mask.h"

namespace headroom {
namespace {

using Numbers = std::vector<double>;

constexpr size_t box_columns = 5;
// Ultralytics' allowance for rounding.
constexpr double yolo_margin = 0.01;
Numbers numbers_in(const std::string& line) {
  Numbers numbers;
  for (const std::string& word : words(line)) {
    const auto number = parse_number(word);
    if (!number) {
      throw InputError(
          "'{}' is not a number; a row has numbers with a decimal point, and spaces "
          "between them",
          one_line(word.substr(0, 40)));
    }
    numbers.push_back(*number);
  }
  return numbers;
}

double side_fraction(double value) {
  if (value < -yolo_margin || value > 1 + yolo_margin)
    throw InputError("{} is not a fraction of the picture's side, from 0 to 1", value);
  return value;
}

Box centred_box(const Numbers& row) {
  if (row[3] < 0 || row[4] < 0) throw InputError("the box has a negative side");
  return {side_fraction(row[1]) - row[3] / 2, side_fraction(row[2]) - row[4] / 2,
          side_fraction(row[3]), side_fraction(row[4])};
}

Box box_around(const Numbers& polygon) {
  double left = polygon[0];
  double top = polygon[1];
  double right = left;
  double bottom = top;
  for (size_t i = 0; i < polygon.size(); i += 2) {
    left = std::min(left, side_fraction(polygon[i]));
    right = std::max(right, polygon[i]);
    top = std::min(top, side_fraction(polygon[i + 1]));
    bottom = std::max(bottom, polygon[i + 1]);
  }
  return Box::from_corners(left, top, right, bottom);
}

std::vector<Keypoint> keypoints_in(const Numbers& row, size_t values) {
  std::vector<Keypoint> points;
  for (size_t at = box_columns; at < row.size(); at += values) {
    const bool marked = values == 3 ? row[at + 2] > 0 : row[at] >= 0 && row[at + 1] >= 0;
    const double visibility = values == 3 ? row[at + 2] : 1;
    points.push_back(marked
                         ? Keypoint{side_fraction(row[at]), side_fraction(row[at + 1]), visibility}
                         : Keypoint{});
  }
  return points;
}

YoloLabel label_of(const Numbers& row, const YoloFormat& format) {
  if (row[0] < 0 || row[0] >= max_yolo_classes || row[0] != std::floor(row[0]))
    throw InputError("{} is not a class's number", row[0]);
  const auto label = static_cast<int64_t>(row[0]);
  if (format.class_count > 0 && label >= format.class_count) {
    throw InputError("there is no class {}: the dataset has {}, counted from 0", label,
                     format.class_count);
  }
  if (format.keypoint_count > 0) {
    const size_t columns = box_columns + format.keypoint_count * format.keypoint_values;
    if (row.size() != columns) {
      throw InputError("the row has {} numbers, and a box with {} keypoints takes {}", row.size(),
                       format.keypoint_count, columns);
    }
    return {label, centred_box(row), {}, keypoints_in(row, format.keypoint_values)};
  }
  if (row.size() == box_columns) return {label, centred_box(row)};
  if (row.size() < box_columns || row.size() % 2 == 0) {
    throw InputError(
        "the row's {} numbers are neither a class and a box nor a class and a "
        "polygon; keypoints need kpt_shape",
        row.size());
  }
  const Numbers polygon(row.begin() + 1, row.end());
  return {label, box_around(polygon), polygon};
}

}  // namespace

std::vector<YoloLabel> parse_yolo_labels(std::string_view text, const std::string& origin,
                                         const YoloFormat& format) {
  std::vector<YoloLabel> labels;
  std::set<Numbers> seen;
  int64_t number = 0;
  for (const std::string& line : lines_of(text, origin)) {
    ++number;
    if (line.empty() || line.starts_with('#')) continue;
    try {
      const Numbers row = numbers_in(line);
      if (seen.insert(row).second) labels.push_back(label_of(row, format));
    } catch (const InputError& error) {
      throw InputError("{}:{}: {}", origin, number, error.what());
    }
  }
  return labels;
}

Annotation annotation_of(const YoloLabel& row, Size picture, bool with_mask, bool with_keypoints) {
  Annotation object;
  object.label = row.label;
  object.box = {row.box.x * picture.width, row.box.y * picture.height,
                row.box.width * picture.width, row.box.height * picture.height};
  object.area = object.box.area();
  if (with_mask) {
    Numbers polygon = row.polygon;
    for (size_t i = 0; i < polygon.size(); ++i)
      polygon[i] *= i % 2 == 0 ? picture.width : picture.height;
    object.mask = mask_of_polygons({&polygon, 1}, picture);
    object.area = static_cast<double>(area(object.mask));
  }
  if (with_keypoints) {
    for (const Keypoint& point : row.keypoints)
      object.keypoints.push_back({point.x * picture.width, point.y * picture.height, point.score});
    object.area *= body_share_of_box;
  }
  return object;
}

}  // namespace headroom
