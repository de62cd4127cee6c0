#include "ffmpeg/reader.h"

#include <cmath>
#include <cstring>

#include "ffmpeg/nvdec.h"

namespace headroom::ffmpeg {
namespace {

constexpr int64_t max_pixels = 200'000'000;
constexpr double usual_frame_rate = 25;

// Only containers that hold their own frames. The rest, such as HLS, DASH, SDP and concat, name
// other files and hosts, and FFmpeg picks them by content, whatever the file is called.
constexpr const char* containers =
    "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,nut,mxf,ivf,yuv4mpegpipe,gif,"
    "h264,hevc,obu,m4v,mpegvideo,mjpeg,jpeg_pipe";

Owned<AVFormatContext> open_container(const char* path) {
  AVDictionary* options = nullptr;
  av_dict_set(&options, "protocol_whitelist", "file", 0);
  av_dict_set(&options, "format_whitelist", containers, 0);
  AVFormatContext* file = nullptr;
  const int status = avformat_open_input(&file, file_url(path).c_str(), nullptr, &options);
  av_dict_free(&options);
  if (status == AVERROR(EINVAL) || status == AVERROR_INVALIDDATA || status == AVERROR_EOF)
    throw BadInput("it is damaged, or not a video file; playlists are not followed");
  check(status, "it does not open");
  return own(file);
}

Owned<AVFormatContext> open_rtsp(const char* url, const char* transport,
                                 HeadroomPatience patience) {
  AVFormatContext* stream = avformat_alloc_context();
  if (stream == nullptr) throw std::bad_alloc();
  stream->interrupt_callback = {patience.is_over, patience.context};
  AVDictionary* options = nullptr;
  av_dict_set(&options, "protocol_whitelist", "tcp,udp,rtp,tls", 0);
  av_dict_set(&options, "rtsp_transport", transport, 0);
  av_dict_set(&options, "allowed_media_types", "video", 0);
  // What is read to learn the format would come out later, as if it were new.
  av_dict_set(&options, "fflags", "nobuffer", 0);
  av_dict_set(&options, "analyzeduration", "500000", 0);
  const int status = avformat_open_input(&stream, url, av_find_input_format("rtsp"), &options);
  av_dict_free(&options);
  check(status, "it does not open");
  return own(stream);
}

const uint8_t* display_matrix(const AVStream& stream) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100)
  const AVPacketSideData* data =
      av_packet_side_data_get(stream.codecpar->coded_side_data, stream.codecpar->nb_coded_side_data,
                              AV_PKT_DATA_DISPLAYMATRIX);
  return data != nullptr ? data->data : nullptr;
#else
  return av_stream_get_side_data(&stream, AV_PKT_DATA_DISPLAYMATRIX, nullptr);
#endif
}

// The matrix shows the stored point (x, y) at (a x + c y, b x + d y).
int orientation_of(const AVStream& stream) {
  const uint8_t* bytes = display_matrix(stream);
  if (bytes == nullptr) return 1;
  std::array<int32_t, 5> matrix = {};
  std::memcpy(matrix.data(), bytes, sizeof matrix);
  const auto [a, b, unused, c, d] = matrix;
  if (std::abs(int64_t{a}) >= std::abs(int64_t{b})) {
    if (a >= 0) return d >= 0 ? 1 : 4;
    return d >= 0 ? 2 : 3;
  }
  if (b > 0) return c > 0 ? 5 : 6;
  return c > 0 ? 8 : 7;
}

// The decoder may use the GPU, if there is one, while this lives.
class GpuScope {
 public:
  explicit GpuScope(const HeadroomDecoderGpu* gpu) : gpu_(gpu) {
    if (gpu_ != nullptr) gpu_->enter(gpu_->context);
  }
  GpuScope(const GpuScope&) = delete;
  GpuScope& operator=(const GpuScope&) = delete;
  ~GpuScope() {
    if (gpu_ != nullptr) gpu_->leave(gpu_->context);
  }

 private:
  const HeadroomDecoderGpu* gpu_;
};

}  // namespace

Reader::Reader(const char* path) : file_(open_container(path)) { find_video(); }

Reader::Reader(const char* url, const char* transport, HeadroomPatience patience)
    : file_(open_rtsp(url, transport, patience)), is_stream_(true) {
  find_video();
}

Reader::~Reader() {
  const GpuScope scope(gpu_);
  frame_.reset();
  decoder_.reset();
}

void Reader::find_video() {
  check(avformat_find_stream_info(file_.get(), nullptr), "its streams cannot be read");
  const int index = av_find_best_stream(file_.get(), AVMEDIA_TYPE_VIDEO, -1, -1, nullptr, 0);
  if (index < 0 || (file_->streams[index]->disposition & AV_DISPOSITION_ATTACHED_PIC) != 0)
    throw BadInput("it has no video stream");
  stream_ = file_->streams[index];
  for (unsigned i = 0; i < file_->nb_streams; ++i) {
    if (file_->streams[i] != stream_) file_->streams[i]->discard = AVDISCARD_ALL;
  }
  if (!decoder_ || !is_decoded_exactly(*stream_->codecpar)) decoder_ = open_decoder(nullptr);
}

// Not every container can seek.
void Reader::rewind(const char* path) {
  file_ = open_container(path);
  const GpuScope scope(gpu_);
  find_video();
  frames_ = 0;
  avcodec_flush_buffers(decoder_.get());
  is_rewound_ = true;
}

// A flushed decoder keeps the parameters that it saw last, which may not be those of the start.
void Reader::repeat_parameters() {
  const AVCodecParameters& video = *stream_->codecpar;
  if (video.extradata_size == 0 || !is_decoded_exactly(video)) return;
  uint8_t* copy =
      av_packet_new_side_data(packet_.get(), AV_PKT_DATA_NEW_EXTRADATA, video.extradata_size);
  if (copy == nullptr) throw std::bad_alloc();
  std::memcpy(copy, video.extradata, video.extradata_size);
}

Owned<AVCodecContext> Reader::open_decoder(const HeadroomStream* nvdec_stream) const {
  const std::string name = avcodec_get_name(stream_->codecpar->codec_id);
  const AVCodec* codec = avcodec_find_decoder(stream_->codecpar->codec_id);
  if (codec == nullptr) throw std::runtime_error("this FFmpeg has no decoder for " + name);
  Owned<AVCodecContext> decoder = own(avcodec_alloc_context3(codec));
  check(avcodec_parameters_to_context(decoder.get(), stream_->codecpar), damage());
  // Threads would decode ahead, while the model is being timed.
  decoder->thread_count = 1;
  decoder->max_pixels = max_pixels;
  decoder->pkt_timebase = stream_->time_base;
  if (nvdec_stream != nullptr && !attach_nvdec(*decoder, *nvdec_stream)) return nullptr;
  check(avcodec_open2(decoder.get(), codec, nullptr), "its " + name + " decoder does not start");
  return decoder;
}

bool Reader::suits_hardware() const {
  return is_decoded_exactly(*stream_->codecpar) && orientation_of(*stream_) == 1;
}

bool Reader::use_gpu(const HeadroomDecoderGpu& gpu) {
  if (!suits_hardware()) return false;
  const GpuScope scope(&gpu);
  Owned<AVCodecContext> decoder = open_decoder(gpu.stream);
  if (!decoder) return false;
  decoder_ = std::move(decoder);
  gpu_ = &gpu;
  return true;
}

bool Reader::find_on_gpu(HeadroomNv12& picture) const {
  if (frame_->format != AV_PIX_FMT_CUDA) return false;
  picture = describe_on_gpu(*frame_);
  return true;
}

double Reader::frame_rate() const {
  for (const AVRational rate : {stream_->avg_frame_rate, stream_->r_frame_rate}) {
    if (rate.num > 0 && rate.den > 0) return av_q2d(rate);
  }
  return usual_frame_rate;
}

std::string Reader::damage() const {
  if (is_stream_) return "it broke off after " + std::to_string(frames_) + " frames";
  return "it is damaged or cut short after " + std::to_string(frames_) + " frames";
}

bool Reader::read_packet() {
  do {
    av_packet_unref(packet_.get());
    const int status = av_read_frame(file_.get(), packet_.get());
    if (status == AVERROR_EOF) return false;
    check(status, damage());
  } while (packet_->stream_index != stream_->index || packet_->size == 0);
  if (!is_stream_ && (packet_->flags & AV_PKT_FLAG_CORRUPT) != 0) throw BadInput(damage());
  if (std::exchange(is_rewound_, false)) repeat_parameters();
  return true;
}

bool Reader::skip() {
  while (read_packet()) {
    // A trimmed MP4 keeps the frames before its cut that later ones depend on.
    if ((packet_->flags & AV_PKT_FLAG_DISCARD) != 0) continue;
    ++frames_;
    return true;
  }
  return false;
}

bool Reader::decode(HeadroomVideoFrame& description) {
  // A recording may begin between key frames, with some that cannot be decoded.
  const auto check_decoder = [&](int status) {
    if (status >= 0 || (frames_ == 0 && status == AVERROR_INVALIDDATA)) return;
    if (!is_stream_) check(status, damage());
    if (status != AVERROR_EOF) ++damaged_;
  };
  const auto call = [&](auto* function, auto* argument) {
    const GpuScope scope(gpu_);
    return function(decoder_.get(), argument);
  };
  bool drained = false;
  while (true) {
    const int status = call(avcodec_receive_frame, frame_.get());
    if (status == 0) break;
    if (status != AVERROR(EAGAIN) && status != AVERROR_EOF) check_decoder(status);
    if (status == AVERROR_EOF || drained) return false;
    drained = !read_packet();
    check_decoder(call(avcodec_send_packet, drained ? nullptr : packet_.get()));
  }
  ++frames_;
  const int64_t time = frame_->best_effort_timestamp;
  const int64_t start = stream_->start_time == AV_NOPTS_VALUE ? 0 : stream_->start_time;
  const double ticks = static_cast<double>(time) - static_cast<double>(start);
  description = {frame_->width, frame_->height, orientation_of(*stream_),
                 time == AV_NOPTS_VALUE ? NAN : ticks * av_q2d(stream_->time_base)};
  return true;
}

// Left to itself, swscale takes every video for BT.601 in the limited range.
void Reader::prepare_converter() {
  const AVFrame& frame = *frame_;
  const decltype(converts_) wanted = {frame.width, frame.height, frame.format, frame.colorspace,
                                      frame.color_range};
  if (converter_ && wanted == converts_) return;
  converter_.reset(sws_getContext(
      frame.width, frame.height, static_cast<AVPixelFormat>(frame.format), frame.width,
      frame.height, AV_PIX_FMT_RGB24, SWS_BICUBIC, nullptr, nullptr, nullptr));
  if (!converter_) throw BadInput("its pixels cannot be converted to RGB");
  converted_ = make_frame(frame.width, frame.height, AV_PIX_FMT_RGB24);
  converts_ = wanted;

  int* source = nullptr;
  int* target = nullptr;
  int source_full = 0;
  int target_full = 0;
  int brightness = 0;
  int contrast = 0;
  int saturation = 0;
  sws_getColorspaceDetails(converter_.get(), &source, &source_full, &target, &target_full,
                           &brightness, &contrast, &saturation);
  if (frame.color_range != AVCOL_RANGE_UNSPECIFIED)
    source_full = static_cast<int>(frame.color_range == AVCOL_RANGE_JPEG);
  const int* matrix = sws_getCoefficients(frame.colorspace);
  sws_setColorspaceDetails(converter_.get(), matrix, source_full, matrix, target_full, brightness,
                           contrast, saturation);
}

void Reader::copy_pixels(uint8_t* pixels) {
  if (frame_->data[0] == nullptr) throw std::runtime_error("no frame has been decoded");
  prepare_converter();
  check(sws_scale(converter_.get(), frame_->data, frame_->linesize, 0, frame_->height,
                  converted_->data, converted_->linesize),
        "its pixels cannot be converted to RGB");
  const int row_bytes = 3 * frame_->width;
  av_image_copy_plane(pixels, row_bytes, converted_->data[0], converted_->linesize[0], row_bytes,
                      frame_->height);
}

}  // namespace headroom::ffmpeg
