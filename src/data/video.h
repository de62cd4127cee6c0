// Video files and streams are read and written through the ffmpeg plug-in.
#pragma once

#include <memory>
#include <optional>

#include "headroom/decoder_plugin.h"
#include "headroom/stream_plugin.h"
#include "media/image/resize.h"

namespace headroom {

bool has_video_extension(const fs::path& path);

class VideoReader {
 public:
  explicit VideoReader(fs::path path);
  // Opens an RTSP stream.
  VideoReader(const std::string& url, const std::string& transport, HeadroomPatience patience);

  double frame_rate() const { return frame_rate_; }
  // Decodes the next frame. Returns false at the end.
  bool advance();
  // Returns the frame that `advance` came to, in colour and upright.
  Image image();
  // Passes over a frame without decoding it. Use it in place of `advance` to count frames.
  bool skip();
  // Starts a file again.
  void rewind();
  // Returns how many damaged frames of a stream were passed over since the last call.
  int64_t take_damaged();

  // HeadroomDecoderApi says what these three do. `image` cannot read a frame that is on the GPU.
  bool suits_hardware() const;
  bool use_gpu(const HeadroomDecoderGpu& gpu);
  std::optional<HeadroomNv12> find_on_gpu() const;

 private:
  fs::path path_;
  std::unique_ptr<HeadroomVideoReader, void (*)(HeadroomVideoReader*)> reader_;
  double frame_rate_ = 0;
  HeadroomVideoFrame frame_ = {};
};

class VideoWriter {
 public:
  // A video that appears at once plays up to its last second however the process ends, and the
  // caller first moves any file of its name away. The other kind keeps such a file by itself.
  enum class Appears { at_once, when_whole };

  VideoWriter(const fs::path& path, double frame_rate, Appears appears);

  // The first picture sets the video's size. Others are fitted into that, between black bars.
  void add(const Image& image);
  void finish();

 private:
  fs::path path_;
  double frame_rate_;
  Size size_;
  bool has_ended_ = false;
  std::unique_ptr<TemporaryFolder> draft_;
  std::unique_ptr<HeadroomVideoWriter, void (*)(HeadroomVideoWriter*)> writer_;
};

}  // namespace headroom
