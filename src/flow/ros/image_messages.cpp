#include "flow/ros/image_messages.h"

#include <map>

#include "base/text.h"
#include "media/image/bayer.h"
#include "media/image/codecs.h"
#include "media/image/raw_pixels.h"

namespace headroom::ros {
namespace {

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

// These hold a level in two bytes, of which the high one is kept.
Image high_bytes(const ImageMessage& message) {
  const auto [width, height] = message.size;
  if (size_t{2} * width > message.step || message.data.size() < message.step * height ||
      width == 0 || height == 0)
    throw InputError("it has too few bytes for {}x{}", width, height);
  Image image(width, height, 1);
  for (int y = 0; y < height; ++y) {
    const char* row = message.data.data() + y * message.step + (message.is_big_endian ? 0 : 1);
    for (ptrdiff_t x = 0; x < width; ++x) image.row(y)[x] = row[2 * x];
  }
  return image;
}

Image bayer_colours(const ImageMessage& message, const std::string& order) {
  if (message.encoding.ends_with("16")) return demosaic(high_bytes(message), order);
  return demosaic(
      with_channels(to_colour(message.data, {PixelFormat::grey, message.size, message.step}), 1),
      order);
}

// Nearer is brighter, on a scale that is the same in every frame, and what is unknown is black.
StampedImage showing_depth(Header header, Plane depth) {
  Image grey(depth.size.width, depth.size.height, 1);
  std::ranges::transform(depth.values, grey.pixels.begin(), [](float metres) {
    return static_cast<uint8_t>(metres > 0 ? 255 / (1 + metres / 2) : 0);
  });
  return {std::move(header), LazyImage(with_channels(std::move(grey), 3)), std::move(depth)};
}

// compressed_depth_image_transport puts three numbers before a PNG. With the last two, the PNG's
// levels stand for inverse depths.
Plane unpack_depth(std::string_view format, std::string_view bytes) {
  std::array<float, 3> numbers{};
  if (contains(format, "rvl")) throw InputError("its depth is in RVL; publish it as PNG");
  if (bytes.size() < sizeof numbers) throw InputError("it is cut short");
  bytes.copy(reinterpret_cast<char*>(numbers.data()), sizeof numbers);
  const Image levels = decode_grey16_png(bytes.substr(sizeof numbers));
  const bool is_inverse = format.starts_with("32FC1");
  Plane depth({levels.width, levels.height});
  for (size_t i = 0; i < depth.values.size(); ++i) {
    const auto level = static_cast<float>(256 * levels.pixels[2 * i] + levels.pixels[2 * i + 1]);
    depth.values[i] = is_inverse && level > 0 ? numbers[1] / (level - numbers[2]) : level / 1000;
  }
  return depth;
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

LazyImage ImageMessage::colour() const {
  using enum PixelFormat;
  static const std::map<std::string, PixelFormat> formats = {
      {"rgb8", rgb},  {"bgr8", bgr},    {"8UC3", bgr},  {"rgba8", rgba},       {"bgra8", bgra},
      {"8UC4", bgra}, {"mono8", grey},  {"8UC1", grey}, {"yuv422_yuy2", yuyv}, {"yuyv", yuyv},
      {"uyvy", uyvy}, {"yuv422", uyvy}, {"nv12", nv12}};
  if (encoding == "mono16") return LazyImage(with_channels(high_bytes(*this), 3));
  for (const std::string order : {"rggb", "bggr", "gbrg", "grbg"}) {
    if (encoding == "bayer_" + order + "8" || encoding == "bayer_" + order + "16")
      return LazyImage(bayer_colours(*this, order));
  }
  if (!formats.contains(encoding))
    throw InputError("Headroom does not read the encoding '{:.40}'", encoding);
  return {data, {formats.at(encoding), size, step}};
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
    if (image.encoding == "32FC1" || image.encoding == "16UC1")
      return showing_depth(image.header, image.depth());
    return {image.header, image.colour()};
  }
  Header header = read_header(in);
  const std::string format = in.text();
  const std::string_view bytes = in.raw(in.count());
  if (contains(format, "compressedDepth"))
    return showing_depth(std::move(header), unpack_depth(format, bytes));
  Image image = decode_image(bytes);
  // image_transport compresses a mosaic as a grey picture.
  if (const std::string order = format.starts_with("bayer_") ? format.substr(6, 4) : "";
      image.channels == 1 && contains(Texts{"rggb", "bggr", "gbrg", "grbg"}, order))
    image = demosaic(image, order);
  return {std::move(header), LazyImage(with_channels(std::move(image), 3))};
}

}  // namespace headroom::ros
