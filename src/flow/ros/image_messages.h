// These functions read and write the messages of std_msgs and sensor_msgs.
#pragma once

#include "flow/ros/cdr.h"
#include "media/image/lazy_image.h"
#include "media/image/plane.h"

namespace headroom::ros {

inline constexpr const char* image_type = "sensor_msgs/msg/Image";
inline constexpr const char* compressed_image_type = "sensor_msgs/msg/CompressedImage";

inline constexpr uint32_t max_side = 65536;

struct Header {
  int32_t seconds = 0;
  uint32_t nanoseconds = 0;
  std::string frame_id = {};

  static Header at(int64_t stamp_ns, std::string frame_id);
  int64_t stamp_ns() const { return int64_t{seconds} * 1'000'000'000 + nanoseconds; }
};

void write_header(Writer& out, const Header& header);
Header read_header(Reader& in);

// These write a picture as rgb8 or mono8, and a plane as 32FC1.
void write_image(Writer& out, const Header& header, const Image& image);
void write_image(Writer& out, const Header& header, const Plane& plane);
void write_compressed_image(Writer& out, const Header& header, const Image& image);

// An ImageMessage is valid as long as the bytes that it was read from.
struct ImageMessage {
  Header header;
  Size size;
  std::string encoding;
  bool is_big_endian = false;
  size_t step = 0;
  std::string_view data;

  static ImageMessage read(Reader& in);
  LazyImage colour() const;
  // Returns 32FC1 as it is, and 16UC1 converted from millimetres to metres.
  Plane depth() const;
};

struct StampedImage {
  Header header;
  LazyImage image;
  // This is in metres, and empty unless the message holds depth. The picture then shows it.
  Plane depth = {};
};

// Reads an Image or a CompressedImage, and returns its picture in colour.
StampedImage read_picture(std::string_view message, bool is_compressed);

}  // namespace headroom::ros
