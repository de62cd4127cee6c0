// Sources that decode a video file or a network camera's stream, in hardware where there is any.
#include "base/resource/cache.h"
#include "base/secrets.h"
#include "base/text.h"
#include "data/video.h"
#include "flow/nodes/gstreamer.h"
#include "flow/nodes/playback.h"
#include "flow/nodes/source_gpu.h"
#include "flow/nodes/types.h"
#include "hardware/platform/gpu.h"

namespace headroom::flow {
namespace {

// Frames that are kept for later would have to stay on the GPU, and would never be uploaded.
SourceGpu* gpu_for(const NodeSetup& setup, const VideoReader& reader, bool are_kept) {
  const bool is_wanted = setup.parameters.get<bool>("hardware_decoding") && !are_kept;
  return is_wanted && reader.suits_hardware() ? setup.open_gpu() : nullptr;
}

// An Orin's decoder is not NVDEC as FFmpeg knows it, and only GStreamer reaches it.
bool needs_gstreamer(VideoReader& reader, SourceGpu* gpu) {
  return gpu != nullptr && !reader.use_gpu(gpu->for_decoder()) &&
         find_gpu(gpu->device()).integrated != 0;
}

Frame take_frame(const NodeSetup& setup, VideoReader& reader, SourceGpu* gpu) {
  const std::optional<HeadroomNv12> picture = reader.find_on_gpu();
  setup.stats.decoder = picture ? "nvdec" : "cpu";
  Frame frame =
      picture ? Frame{gpu->call(&FrameUploader::take, *picture)} : frame_of(reader.image());
  frame.rate_hz = reader.frame_rate();
  return frame;
}

std::string quoted_for_gstreamer(const std::string& text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted += letter;
  }
  return quoted + '"';
}

// Returns false, with a note, if it fails before its first frame. The CPU then takes over.
bool decode_on_jetson(const NodeSetup& setup, const std::string& source, SourceGpu& gpu,
                      double timeout_s, double rate_hz,
                      const std::function<void(const Frame&)>& check_first, const Emit& emit) {
  // What has failed on a recording's first lap would fail on each.
  if (const char* before = setup.stats.decoder; before != nullptr && before == std::string("cpu"))
    return false;
  bool has_begun = false;
  bool is_live = false;
  const Emit pass = [&](Frame frame) {
    if (!has_begun) check_first(frame);
    has_begun = true;
    setup.stats.decoder = "nvmm";
    // GStreamer may not know it.
    frame.rate_hz = rate_hz;
    return emit(std::move(frame));
  };
  try {
    read_pipeline(setup, source + " ! decodebin", &gpu, timeout_s, pass, is_live);
  } catch (const Error& error) {
    if (has_begun) throw;
    setup.log("decodes on the CPU, since the Jetson's decoder failed: " + redact(error.what()));
  }
  return has_begun;
}

void check_same_picture(const Image& found, const Image& expected) {
  // Converters differ by a few levels, and a wrong matrix or range by more.
  constexpr size_t most_mean_difference = 3;
  size_t sum = 0;
  const bool fits = found.width == expected.width && found.height == expected.height;
  for (size_t i = 0; fits && i < found.pixels.size(); ++i)
    sum += std::abs(found.pixels[i] - expected.pixels[i]);
  if (!fits || sum > most_mean_difference * found.pixels.size())
    throw MachineError("its first frame is not the one that the CPU decodes");
}

// It keeps its decoder from lap to lap.
class VideoPlayer {
 public:
  void operator()(const NodeSetup& setup, const Emit& emit) {
    constexpr double timeout_s = 10;
    const auto path = setup.parameters.get<std::string>("path");
    if (reader_) {
      reader_->rewind();
    } else {
      reader_ = std::make_shared<VideoReader>(path);
      gpu_ = gpu_for(setup, *reader_, setup.parameters.has("preload"));
      is_jetson_ = needs_gstreamer(*reader_, gpu_);
    }
    if (!reader_->advance()) return;
    const auto check = [&](const Frame& first) {
      check_same_picture(*first.image, reader_->image());
    };
    const std::string source = "filesrc location=" + quoted_for_gstreamer(path);
    if (is_jetson_ &&
        decode_on_jetson(setup, source, *gpu_, timeout_s, reader_->frame_rate(), check, emit))
      return;
    while (emit(take_frame(setup, *reader_, gpu_)) && reader_->advance()) continue;
  }

 private:
  std::shared_ptr<VideoReader> reader_;
  SourceGpu* gpu_ = nullptr;
  bool is_jetson_ = false;
};

struct Deadline {
  const FlowContext& context;
  int64_t timeout_ns;
  const SourceGpu* gpu = nullptr;
  int64_t since_ns = clock_ns();

  // A wait for the GPU is not the camera's silence.
  int64_t clock_ns() const { return now_ns() - (gpu != nullptr ? gpu->waited_ns() : 0); }
  void restart() { since_ns = clock_ns(); }
  bool has_run_out() const { return clock_ns() - since_ns > timeout_ns; }

  static int is_over(void* opaque) {
    const auto& self = *static_cast<const Deadline*>(opaque);
    return static_cast<int>(self.context.is_stopping() || self.has_run_out());
  }
};

void follow_stream(const NodeSetup& setup, Deadline& deadline, const Emit& emit) {
  const auto url = setup.parameters.get<std::string>("url");
  const auto transport = setup.parameters.get<std::string>("transport");
  const HeadroomPatience patience{Deadline::is_over, &deadline};
  auto reader = std::make_unique<VideoReader>(url, transport, patience);
  SourceGpu* gpu = gpu_for(setup, *reader, false);
  const bool is_jetson = needs_gstreamer(*reader, gpu);
  deadline.gpu = gpu;
  deadline.restart();
  if (is_jetson) {
    const double rate_hz = reader->frame_rate();
    // A camera may serve only one client.
    reader.reset();
    const std::string source =
        fmt::format("rtspsrc location={} protocols={} latency=0 ! application/x-rtp,media=video",
                    quoted_for_gstreamer(url), transport);
    const Emit pass = [&](Frame frame) {
      deadline.restart();
      return emit(std::move(frame));
    };
    if (decode_on_jetson(
            setup, source, *gpu, to_seconds(deadline.timeout_ns), rate_hz, [](auto&) {}, pass))
      return;
    deadline.restart();
    reader = std::make_unique<VideoReader>(url, transport, patience);
  }
  for (; reader->advance(); deadline.restart()) {
    const int64_t decoded_ns = now_ns();
    for (int64_t left = reader->take_damaged(); left > 0; --left)
      setup.skip_malformed("it cannot be decoded");
    Frame frame = take_frame(setup, *reader, gpu);
    frame.captured_ns = decoded_ns;
    frame.decode_ns = now_ns() - decoded_ns;
    frame.is_live = true;
    if (!emit(std::move(frame))) return;
  }
}

void read_stream(const NodeSetup& setup, const Emit& emit) {
  const std::string shown = redact(setup.parameters.get<std::string>("url"));
  const auto timeout_s = setup.parameters.get<double>("timeout");
  Deadline deadline{setup.context, to_ns(timeout_s)};
  bool wants_more = true;
  try {
    follow_stream(setup, deadline,
                  [&](Frame frame) { return wants_more = emit(std::move(frame)); });
  } catch (const Error& error) {
    if (!deadline.has_run_out()) throw MachineError("{}", redact(error.what()));
  }
  if (!wants_more) return;
  if (deadline.has_run_out()) throw MachineError("{} gave no frame for {} s", shown, timeout_s);
  throw MachineError("{} has ended", shown);
}

ParameterSpec hardware_parameter() {
  return switch_parameter("hardware_decoding",
                          "Decode H.264, HEVC and VP9 on the models' GPU, if it has a decoder.",
                          true);
}

}  // namespace

NodeType video_source() {
  NodeType type =
      recording({"Video",
                 "A video file.",
                 {required_text("path", "The file.", ValueType::location), hardware_parameter()}},
                VideoPlayer());
  type.prepare = [](Parameters& parameters, Progress& progress) {
    const fs::path file = fetch_file(parse_resource(parameters.get<std::string>("path")), progress);
    const VideoReader opens(file);
    parameters.set("path", file);
  };
  type.frame_sizes = [](const Parameters& parameters, const auto&) -> std::vector<Size> {
    VideoReader reader(parameters.get<std::string>("path"));
    if (!reader.advance()) return {};
    const Image first = reader.image();
    return {Size{first.width, first.height}};
  };
  return type;
}

NodeType rtsp_source() {
  NodeType type = connection(
      {"RTSP",
       "A network camera's stream. Its frames count as captured once decoded.",
       {required_text("url",
                      "rtsp://USER:PASSWORD@HOST/PATH. Messages and Records mask the secrets."),
        {"transport", ValueType::text, "udp has less delay, and may lose packets.", "tcp",
         one_of({"tcp", "udp"})},
        seconds_parameter("timeout", "Seconds with no frame after which it counts as lost.", 10),
        hardware_parameter()}},
      read_stream);
  type.check = [](const Parameters& parameters) {
    const std::string url = lower(parameters.get<std::string>("url"));
    if (!url.starts_with("rtsp://") && !url.starts_with("rtsps://"))
      throw InputError("url must start with rtsp:// or rtsps://");
  };
  return type;
}

}  // namespace headroom::flow
