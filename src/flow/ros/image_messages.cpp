#include "flow/ros/image_messages.h"

#include <map>

#include "base/document.h"
#include "base/text.h"
#include "media/image/raw_pixels.h"

namespace headroom::ros {
namespace {

constexpr uint32_t max_side = 65536;

template <typename Number>
void write_pixels(Writer& out, const Header& header, Size size, const char* encoding,
                  const FrameVector<Number>& values) {
  const size_t bytes = values.size() * sizeof(Number);
  write_header(out, header);
  out.count(size.height);
  out.count(size.width);
  out.text(encoding);
  out.put(false);
  out.count(size.height > 0 ? bytes / size.height : 0);
  out.count(bytes);
  out.raw({reinterpret_cast<const char*>(values.data()), bytes});
}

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

Header Header::at(int64_t stamp_ns, std::string frame_id) {
  return {static_cast<int32_t>(stamp_ns / 1'000'000'000),
          static_cast<uint32_t>(stamp_ns % 1'000'000'000), std::move(frame_id)};
}

void write_header(Writer& out, const Header& header) {
  out.put(header.seconds);
  out.put(header.nanoseconds);
  out.text(header.frame_id);
}

Header read_header(Reader& in) { return {in.get<int32_t>(), in.get<uint32_t>(), in.text()}; }

void write_image(Writer& out, const Header& header, const Image& image) {
  write_pixels(out, header, {image.width, image.height}, image.channels == 3 ? "rgb8" : "mono8",
               image.pixels);
}

void write_image(Writer& out, const Header& header, const Plane& plane) {
  write_pixels(out, header, plane.size, "32FC1", plane.values);
}

void write_compressed_image(Writer& out, const Header& header, const Image& image) {
  const std::string jpeg = encode_jpeg(image);
  write_header(out, header);
  // As image_transport spells it. The second encoding is the order in which OpenCV decodes.
  out.text("rgb8; jpeg compressed bgr8");
  out.count(jpeg.size());
  out.raw(jpeg);
}

ImageMessage ImageMessage::read(Reader& in) {
  ImageMessage message{read_header(in)};
  const auto height = in.get<uint32_t>();
  const auto width = in.get<uint32_t>();
  if (std::max(width, height) > max_side)
    throw InputError("it is {}x{}, and the limit is {} a side", width, height, max_side);
  message.size = {static_cast<int>(width), static_cast<int>(height)};
  message.encoding = in.text();
  message.is_big_endian = in.flag();
  message.step = in.get<uint32_t>();
  message.data = in.raw(in.count());
  return message;
}

Image ImageMessage::colour() const {
  using enum PixelFormat;
  static const std::map<std::string, PixelFormat> formats = {
      {"rgb8", rgb},  {"bgr8", bgr},    {"8UC3", bgr},  {"rgba8", rgba},       {"bgra8", bgra},
      {"8UC4", bgra}, {"mono8", grey},  {"8UC1", grey}, {"yuv422_yuy2", yuyv}, {"yuyv", yuyv},
      {"uyvy", uyvy}, {"yuv422", uyvy}, {"nv12", nv12}};
  if (!formats.contains(encoding))
    throw InputError("Headroom does not read the encoding '{:.40}'", encoding);
  return to_colour(data, {formats.at(encoding), size, step});
}

Plane ImageMessage::depth() const {
  if (encoding != "32FC1" && encoding != "16UC1")
    throw InputError("depth is 32FC1 or 16UC1, and this is '{:.40}'", encoding);
  const size_t width = encoding == "32FC1" ? 4 : 2;
  if (size.width * width > step || data.size() < step * size.height || size.width == 0 ||
      size.height == 0)
    throw InputError("it has too few bytes for {}x{}", size.width, size.height);
  Plane plane(size);
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      std::array<char, 4> bytes{};
      std::copy_n(data.data() + y * step + x * width, width, bytes.begin());
      if (is_big_endian) std::reverse(bytes.begin(), bytes.begin() + width);
      plane.row(y)[x] = width == 4 ? std::bit_cast<float>(bytes)
                                   : static_cast<float>(std::bit_cast<uint32_t>(bytes)) / 1000;
    }
  }
  return plane;
}

StampedImage read_picture(std::string_view message, bool is_compressed) {
  Reader in(message);
  if (!is_compressed) {
    const ImageMessage image = ImageMessage::read(in);
    return {image.header, image.colour()};
  }
  Header header = read_header(in);
  in.text();
  return {std::move(header), with_channels(decode_image(in.raw(in.count())), 3)};
}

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

}  // namespace headroom::ros
