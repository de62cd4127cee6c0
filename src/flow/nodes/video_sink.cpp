#include <cmath>

#include "data/video.h"
#include "flow/nodes/painter.h"
#include "flow/nodes/recording_files.h"
#include "flow/nodes/types.h"

namespace headroom::flow {
namespace {

class VideoSink final : public Sink {
 public:
  using Sink::Sink;

  // An encoder cannot go on after a failure, so the next frame begins another file.
  void take(const Packet& packet) override {
    constexpr uintmax_t least_free_bytes = mebibyte;
    std::error_code unknown;
    if (has_failed_ && fs::space(fs::absolute(files_.current()).parent_path(), unknown).available <
                           least_free_bytes)
      throw file_error("write", files_.current(), ENOSPC);
    try {
      if (writer_ && files_.is_full(fs::file_size(files_.current(), unknown))) {
        writer_->finish();
        writer_.reset();
      }
      add(packet);
      has_failed_ = false;
    } catch (const Error&) {
      writer_.reset();
      has_failed_ = true;
      throw;
    }
  }

  void finish(FlowNode& node, Record& /*record*/) override {
    if (writer_) writer_->finish();
    files_.report(node);
  }

 private:
  // A frame is repeated where others were dropped, so that the video plays at the speed of life.
  void add(const Packet& packet) {
    constexpr double longest_gap_s = 2;
    const Frame& frame = *packet.frame;
    if (!writer_)
      writer_.emplace(files_.begin(), rate_hz_ = painter_.rate_hz(frame),
                      VideoWriter::Appears::at_once);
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

  RecordingFiles files_{setup_};
  Painter painter_{setup_.parameters};
  bool has_failed_ = false;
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
  return with_recording_files(type);
}

}  // namespace headroom::flow
