// A GStreamer pipeline as a source, and as a sink.
#include "flow/nodes/gstreamer.h"

#include <thread>

#include "base/plugin.h"
#include "base/text.h"
#include "flow/nodes/painter.h"
#include "flow/nodes/playback.h"
#include "flow/nodes/source_gpu.h"
#include "flow/nodes/types.h"
#include "hardware/software/plugin_builder.h"
#include "headroom/gstreamer_plugin.h"

namespace headroom::flow {
namespace {

using PipelineHandle = std::unique_ptr<HeadroomPipeline, void (*)(HeadroomPipeline*)>;

const HeadroomGstreamerApi& gstreamer() {
  static const auto& table = *static_cast<const HeadroomGstreamerApi*>(
      load_or_build_plugin("gstreamer", "headroom_gstreamer_plugin", HEADROOM_GSTREAMER_ABI));
  return table;
}

// People bring the pipelines that they use with OpenCV, which name the end where a program sits.
std::string without_own_end(const Parameters& parameters) {
  Texts parts = split(parameters.get<std::string>("pipeline"), '!');
  if (parts.size() > 1 && trim(parts.back()).starts_with("appsink")) parts.pop_back();
  if (parts.size() > 1 && trim(parts[0]).starts_with("appsrc")) parts.erase(parts.begin());
  return join(parts, "!");
}

// An MP4 without fragments cannot be played unless its writer ends in good order.
std::string with_fragments(const std::string& pipeline) {
  Texts parts = split(pipeline, '!');
  for (std::string& part : parts) {
    if (trim(part) == "mp4mux" || trim(part) == "qtmux") part += " fragment-duration=500 ";
  }
  return join(parts, "!");
}

LazyImage picture_of(const HeadroomPulledFrame& pulled) {
  using enum PixelFormat;
  return {{reinterpret_cast<const char*>(pulled.pixels), pulled.bytes},
          {std::array{rgb, yuyv, uyvy, nv12}.at(pulled.format),
           {pulled.width, pulled.height},
           static_cast<size_t>(pulled.stride),
           pulled.red_in_luma,
           pulled.blue_in_luma,
           pulled.is_full_range != 0}};
}

bool ends_in_nvmm(const std::string& pipeline) {
  const std::string last(trim(split(pipeline, '!').back()));
  return contains(last, "memory:NVMM") || last.starts_with("nvarguscamerasrc") ||
         last.starts_with("nvv4l2");
}

void read_users_pipeline(const NodeSetup& setup, const Emit& emit) {
  std::string pipeline = without_own_end(setup.parameters);
  SourceGpu* gpu = nullptr;
  if (ends_in_nvmm(pipeline)) {
    gpu = setup.open_gpu();
    if (gpu == nullptr) pipeline += " ! nvvidconv ! video/x-raw,format=NV12";
  }
  bool is_live = true;
  try {
    read_pipeline(setup, pipeline, gpu, setup.parameters.get<double>("timeout"), emit, is_live);
  } catch (const Error& error) {
    if (is_live) throw;
    // A file that started again would repeat its frames.
    throw PermanentError(error);
  }
}

class PipelineSink final : public Sink {
 public:
  explicit PipelineSink(const NodeSetup& setup) : Sink(setup), painter_(setup.parameters) {
    const std::string pipeline = with_fragments(without_own_end(setup.parameters));
    for (const char* element : {"filesink", "multifilesink", "splitmuxsink"}) {
      for (const fs::path& location : locations_in(pipeline, element)) {
        if (const Text note = keep_earlier(files_matching(location))) setup.context.tell(*note);
      }
    }
    HeadroomPipeline* opened = nullptr;
    call_plugin(gstreamer().open_sink, pipeline.c_str(), &opened);
    pipeline_.reset(opened);
  }

  void take(const Packet& packet) override {
    constexpr int patience_s = 30;
    const Frame& frame = *packet.frame;
    const Image image = painter_.paint(packet);
    const double rate_hz = painter_.rate_hz(frame);
    const int64_t shown_ns = to_ns(painter_.position_s(frame));
    const int64_t end_ns = now_ns() + to_ns(patience_s);
    while (true) {
      int32_t taken = 0;
      call_plugin(gstreamer().push, pipeline_.get(), image.pixels.data(), image.width, image.height,
                  rate_hz, shown_ns, &taken);
      if (taken != 0) return;
      if (now_ns() > end_ns) throw MachineError("the pipeline took no frame for {} s", patience_s);
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }

  void finish(FlowNode& /*node*/, Record& /*record*/) override {
    call_plugin(gstreamer().finish, pipeline_.get());
    pipeline_.reset();
  }

 private:
  Painter painter_;
  PipelineHandle pipeline_{nullptr, gstreamer().close};
};

void need_gstreamer(Parameters& /*parameters*/, Progress& /*progress*/) { gstreamer(); }

}  // namespace

void read_pipeline(const NodeSetup& setup, const std::string& description, SourceGpu* gpu,
                   double timeout_s, const Emit& emit, bool& is_live) {
  HeadroomPipeline* opened = nullptr;
  int32_t live = 0;
  call_plugin(gstreamer().open_source, description.c_str(), gpu != nullptr ? 1 : 0, &opened, &live);
  const PipelineHandle pipeline(opened, gstreamer().close);
  is_live = live != 0;
  for (int64_t last_ns = now_ns(); !setup.context.is_stopping();) {
    HeadroomPulledFrame pulled{};
    call_plugin(gstreamer().pull, opened, 100, &pulled);
    const int64_t pulled_ns = now_ns();
    if (pulled.state == HEADROOM_PULLED_END) return;
    if (pulled.state == HEADROOM_PULLED_NOTHING) {
      if (to_seconds(pulled_ns - last_ns) < timeout_s) continue;
      throw MachineError("the pipeline gave no frame for {} s", timeout_s);
    }
    Frame frame{
        gpu != nullptr && pulled.format == HEADROOM_NVMM
            ? gpu->call(&FrameUploader::take_nvmm, pulled.pixels, Size{pulled.width, pulled.height})
            : picture_of(pulled)};
    frame.captured_ns = pulled_ns - pulled.age_ns;
    frame.is_live = is_live;
    if (pulled.frame_rate > 0) frame.rate_hz = pulled.frame_rate;
    // Only a file makes the flow wait for its decoder.
    frame.decode_ns = now_ns() - (is_live ? pulled_ns : last_ns);
    frame.missed = pulled.missed;
    if (!emit(std::move(frame))) return;
    last_ns = now_ns();
  }
}

NodeType gstreamer_source() {
  NodeType type = connection(
      {"GStreamerSource",
       "A GStreamer pipeline, which is how a Jetson reaches CSI cameras.",
       {required_text("pipeline",
                      "A pipeline in gst-launch's syntax, which ends in raw video, in system "
                      "memory or in NVMM."),
        seconds_parameter("timeout", "Seconds with no frame after which it counts as lost.", 10)}},
      read_users_pipeline);
  type.prepare = need_gstreamer;
  return type;
}

NodeType gstreamer_sink() {
  NodeType type = with_painter(sink_type<PipelineSink>(
      {"GStreamerSink",
       "Gives frames, with the results drawn on them, to a GStreamer pipeline.",
       {required_text("pipeline",
                      "A pipeline in gst-launch's syntax, which starts from raw video.")}}));
  type.prepare = need_gstreamer;
  return type;
}

}  // namespace headroom::flow
