#include "flow/ros/calibration.h"

#include <cmath>

#include "base/document.h"

namespace headroom::ros {
namespace {

const headroom::Node& entry_of(const headroom::Node& map, const char* key) {
  const headroom::Node* entry = map.find(key);
  if (entry == nullptr) map.fail("a calibration needs '{}' here", key);
  return *entry;
}

double number_in(const headroom::Node& node) {
  const auto number = parse_number(node.text);
  if (!number) node.fail("'{}' is not a number", node.text);
  return *number;
}

std::vector<double> matrix_in(const headroom::Node& root, const char* key, size_t count = 0) {
  const headroom::Node& data = entry_of(entry_of(root, key), "data");
  std::vector<double> values;
  for (const headroom::Node& value : data.children) values.push_back(number_in(value));
  if (count > 0 && values.size() != count)
    data.fail("{} needs {} numbers, and has {}", key, count, values.size());
  return values;
}

}  // namespace

Calibration Calibration::load(const fs::path& file) {
  const headroom::Node root = load_document(file);
  const auto side = [&](const char* key) {
    return static_cast<int>(std::clamp<double>(number_in(entry_of(root, key)), 0, max_side));
  };
  const headroom::Node* model = root.find("distortion_model");
  Calibration calibration{
      {side("image_width"), side("image_height")}, model != nullptr ? model->text : "plumb_bob",
      matrix_in(root, "distortion_coefficients"),  matrix_in(root, "camera_matrix", 9),
      matrix_in(root, "rectification_matrix", 9),  matrix_in(root, "projection_matrix", 12)};
  const bool has_focal_length = calibration.intrinsics[0] > 0 && calibration.intrinsics[4] > 0;
  if (!has_focal_length)
    root.fail("its camera_matrix has no focal length, so it is no calibration");
  return calibration;
}

void write_camera_info(Writer& out, const Header& header, const Calibration& calibration) {
  write_header(out, header);
  out.count(calibration.size.height);
  out.count(calibration.size.width);
  out.text(calibration.distortion_model);
  out.count(calibration.distortion.size());
  for (const auto* values : {&calibration.distortion, &calibration.intrinsics,
                             &calibration.rectification, &calibration.projection}) {
    for (const double value : *values) out.put(value);
  }
  // No binning, and the whole picture as the region of interest.
  for (int field = 0; field < 6; ++field) out.count(0);
  out.put(false);
}

std::optional<Calibration> Calibration::read(Reader& in, bool is_rectified) {
  read_header(in);
  const auto side = [&] { return static_cast<int>(std::min(in.get<uint32_t>(), max_side)); };
  Calibration camera;
  camera.size.height = side();
  camera.size.width = side();
  camera.distortion_model = in.text();
  camera.distortion = in.sequence<double>();
  for (auto* values : {&camera.intrinsics, &camera.rectification, &camera.projection}) {
    for (double& value : *values) value = in.get<double>();
  }
  std::vector<double>& matrix = camera.intrinsics;
  if (is_rectified && camera.projection[0] > 0) {
    for (size_t i = 0; i < matrix.size(); ++i) matrix[i] = camera.projection[i + i / 3];
    camera.distortion.clear();
  }
  // Binning only scales the picture, and a region of interest shifts it.
  std::array<int, 6> numbers{};
  std::ranges::generate(numbers, side);
  if (const auto [across, down, left, top, height, width] = numbers; width > 0 && height > 0) {
    camera.size = {width, height};
    matrix[2] -= left;
    matrix[5] -= top;
  }
  const bool is_calibrated =
      matrix[0] > 0 && matrix[4] > 0 && camera.size.width > 0 && camera.size.height > 0;
  return is_calibrated ? camera : std::optional<Calibration>();
}

// The models say how a ray is bent, so the way back is found by iteration.
std::array<double, 2> Calibration::ray_through(double x, double y) const {
  constexpr int iterations = 20;
  const std::array bent = {(x - intrinsics[2]) / intrinsics[0],
                           (y - intrinsics[5]) / intrinsics[4]};
  std::vector<double> k = distortion;
  k.resize(8);
  if (distortion_model == "equidistant" && !distortion.empty()) {
    const double radius = std::hypot(bent[0], bent[1]);
    double angle = radius;
    for (int step = 0; step < iterations; ++step) {
      const double a2 = angle * angle;
      angle = radius / (1 + a2 * (k[0] + a2 * (k[1] + a2 * (k[2] + a2 * k[3]))));
    }
    const double scale = radius > 0 ? std::tan(angle) / radius : 1;
    return {scale * bent[0], scale * bent[1]};
  }
  std::array ray = bent;
  for (int step = 0; step < iterations; ++step) {
    const auto [u, v] = ray;
    const double r2 = u * u + v * v;
    const double gain =
        (1 + r2 * (k[0] + r2 * (k[1] + r2 * k[4]))) / (1 + r2 * (k[5] + r2 * (k[6] + r2 * k[7])));
    ray = {(bent[0] - 2 * k[2] * u * v - k[3] * (r2 + 2 * u * u)) / gain,
           (bent[1] - 2 * k[3] * u * v - k[2] * (r2 + 2 * v * v)) / gain};
  }
  return ray;
}

}  // namespace headroom::ros
