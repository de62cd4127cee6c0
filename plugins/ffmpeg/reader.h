#pragma once

#include <tuple>
#include <utility>

#include "ffmpeg/library.h"
#include "headroom/decoder_plugin.h"
#include "headroom/stream_plugin.h"

namespace headroom::ffmpeg {

class Reader {
 public:
  explicit Reader(const char* path);
  Reader(const char* url, const char* transport, HeadroomPatience patience);
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader();

  bool suits_hardware() const;
  bool use_gpu(const HeadroomDecoderGpu& gpu);
  bool find_on_gpu(HeadroomNv12& picture) const;

  double frame_rate() const;
  bool decode(HeadroomVideoFrame& description);
  void copy_pixels(uint8_t* pixels);
  bool skip();
  void rewind(const char* path);
  int64_t take_damaged() { return std::exchange(damaged_, 0); }

 private:
  void find_video();
  bool read_packet();
  void repeat_parameters();
  // Returns null if NVDEC is wanted, and cannot be had.
  Owned<AVCodecContext> open_decoder(const HeadroomStream* nvdec_stream) const;
  void prepare_converter();
  std::string damage() const;

  Owned<AVFormatContext> file_;
  AVStream* stream_ = nullptr;
  Owned<AVCodecContext> decoder_;
  const HeadroomDecoderGpu* gpu_ = nullptr;
  Owned<AVPacket> packet_ = own(av_packet_alloc());
  Owned<AVFrame> frame_ = own(av_frame_alloc());
  int64_t frames_ = 0;
  bool is_rewound_ = false;
  // A stream goes on past a damaged frame. A file must lose none.
  bool is_stream_ = false;
  int64_t damaged_ = 0;

  Owned<SwsContext> converter_;
  Owned<AVFrame> converted_;
  // The size, format, matrix and range that `converter_` is for. They may change within a video.
  std::tuple<int, int, int, int, int> converts_;
};

}  // namespace headroom::ffmpeg
