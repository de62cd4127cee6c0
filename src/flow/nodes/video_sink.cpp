#include <cmath>

#include "data/video.h"
#include "flow/nodes/painter.h"
#include "flow/nodes/types.h"

namespace headroom::flow {
namespace {

class VideoSink final : public Sink {
 public:
  explicit VideoSink(const NodeSetup& setup)
      : Sink(setup), path_(setup.parameters.get<std::string>("path")), painter_(setup.parameters) {}

  // A frame is repeated where others were dropped, so that the video plays at the speed of life.
  void take(const Packet& packet) override {
    constexpr double longest_gap_s = 2;
    const Frame& frame = *packet.frame;
    if (!writer_) {
      setup_.keep_earlier(path_);
      writer_.emplace(path_, rate_hz_ = painter_.rate_hz(frame), VideoWriter::Appears::at_once);
    }
    const double position_s = painter_.position_s(frame);
    int64_t repeats = 1;
    if (frame.is_live) {
      repeats = std::llround(position_s * rate_hz_) + 1 - filled_;
      // Jitter must not cost a frame, but a source that is faster than the video does.
      if (repeats < 0) return;
      repeats = std::max<int64_t>(repeats, 1);
    }
    filled_ += repeats;
    for (int64_t i = 1; i < std::min<int64_t>(repeats, std::llround(longest_gap_s * rate_hz_)); ++i)
      writer_->add(last_);
    writer_->add(last_ = painter_.paint(packet));
  }

  void finish(FlowNode& node, Record& /*record*/) override {
    if (!writer_) return;
    writer_->finish();
    node.files.push_back(path_);
  }

 private:
  std::string path_;
  Painter painter_;
  std::optional<VideoWriter> writer_;
  double rate_hz_ = 0;
  int64_t filled_ = 0;
  Image last_;
};

}  // namespace

NodeType video_sink() {
  NodeType type = with_painter(sink_type<VideoSink>(
      {"VideoWriter",
       "Writes a video of the frames, with the results of all its inputs on them.",
       {required_text("path", "The file, whose extension picks the codec.")}}));
  type.check = [](const Parameters& parameters) {
    size_in(parameters);
    if (const auto path = parameters.get<std::string>("path"); !has_video_extension(path))
      throw InputError("{} is not named as a video is, as in out.mp4", path);
  };
  return type;
}

}  // namespace headroom::flow
