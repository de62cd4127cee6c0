#include "flow/nodes/playback.h"

#include "flow/nodes/source_gpu.h"
#include "flow/nodes/types.h"

namespace headroom::flow {
namespace {

constexpr size_t max_preloaded_bytes = 2048 * mebibyte;
constexpr size_t max_pinned_bytes = 12 * mebibyte;
constexpr int64_t retry_pause_ns = to_ns(0.5);

// Stamps a recording's frames, and in real time holds each back until a camera would have given it.
class Pacer {
 public:
  Pacer(FlowContext& context, const Playback& playback, const Emit& emit)
      : context_(context),
        emit_(emit),
        rate_hz_(playback.rate_hz),
        is_paced_(playback.is_realtime) {}

  bool pass(Frame frame) {
    frame.captured_ns = now_ns();
    frame.decode_ns = frame.captured_ns - free_since_ns_;
    frame.is_live = is_paced_;
    // Only a recording's own stamps start again with it.
    if (frame.header) frame.lap = lap;
    if (rate_hz_) frame.rate_hz = rate_hz_;
    if (is_paced_ && count_ > 0) {
      schedule(frame);
      if (!context_.sleep_until(due_ns_)) return false;
    }
    last_logged_ns_ = frame.logged_ns;
    wants_more_ = emit_(std::move(frame));
    free_since_ns_ = now_ns();
    // The first frame is held up while the models get ready.
    if (count_++ == 0) due_ns_ = free_since_ns_;
    return wants_more_;
  }

  int64_t lap = 0;

  int64_t count() const { return count_; }
  bool wants_more() const { return wants_more_ && !context_.is_stopping(); }

 private:
  void schedule(Frame& frame) {
    const int64_t ready_ns = frame.captured_ns;
    const bool keeps_own_gaps = !rate_hz_ && last_logged_ns_ && frame.logged_ns >= last_logged_ns_;
    const int64_t gap_ns = keeps_own_gaps ? *frame.logged_ns - *last_logged_ns_
                                          : to_ns(1 / frame.rate_hz.value_or(usual_rate_hz));
    due_ns_ += gap_ns;
    if (keeps_own_gaps || frame.dataset) {
      due_ns_ = std::max(due_ns_, ready_ns);
    } else if (ready_ns > due_ns_) {
      // A camera would have gone on, and its frames of that time are lost.
      frame.missed = (ready_ns - due_ns_) / std::max<int64_t>(gap_ns, 1);
      due_ns_ += frame.missed * gap_ns;
    }
    frame.captured_ns = due_ns_;
  }

  FlowContext& context_;
  const Emit& emit_;
  Number rate_hz_;
  bool is_paced_;
  bool wants_more_ = true;
  int64_t count_ = 0;
  int64_t due_ns_ = 0;
  int64_t free_since_ns_ = now_ns();
  Count last_logged_ns_;
};

void play(const NodeSetup& setup, const Playback& playback, const Source& once, const Emit& emit) {
  Pacer pacer(setup.context, playback, emit);
  do {
    once(setup, std::bind_front(&Pacer::pass, &pacer));
    ++pacer.lap;
    if (pacer.count() == 0 && pacer.wants_more()) throw InputError("it has no frame");
  } while (pacer.wants_more() && playback.loops);
}

std::vector<Frame> preload(const NodeSetup& setup, const Source& once, size_t count) {
  std::vector<Frame> frames;
  size_t bytes = 0;
  once(setup, [&](Frame frame) {
    if (frame.image) bytes += frame.image->pixels.size();
    if (const Audio* audio =
            frame.sample ? frame.sample->inputs.get_if<Audio>(audio_value) : nullptr)
      bytes += audio->samples.size() * sizeof(float);
    frames.push_back(std::move(frame));
    return frames.size() < count && bytes <= max_preloaded_bytes && !setup.context.is_stopping();
  });
  if (bytes > max_preloaded_bytes)
    throw InputError("preload holds at most 2 GiB, which {} of its frames pass", frames.size());
  // A camera's frames are in pinned memory too, of which others must find some left.
  SourceGpu* gpu = bytes > 0 && bytes <= max_pinned_bytes ? setup.open_gpu() : nullptr;
  for (Frame& frame : frames) {
    if (gpu != nullptr && frame.image) frame.image = gpu->call(&FrameUploader::pinned, frame.image);
  }
  return frames;
}

void keep_connected(const NodeSetup& setup, const Source& once, const Emit& emit) {
  bool has_worked = false;
  std::string trouble;
  const Emit pass = [&](Frame frame) {
    if (!std::exchange(trouble, "").empty() && has_worked) {
      ++setup.stats.restarts;
      setup.log("is back");
    }
    has_worked = true;
    setup.stats.end_fault();
    return emit(std::move(frame));
  };
  do {
    try {
      return once(setup, pass);
    } catch (const PermanentError&) {
      throw;
    } catch (const Error& error) {
      if (setup.context.is_stopping()) return;
      const bool may_come =
          setup.parameters.get<bool>("wait") && error.code() != ExitCode::bad_input;
      if (!has_worked && !may_come) throw;
      if (has_worked) setup.stats.is_lost = true;
      setup.stats.begin_fault(error.what());
      if (std::exchange(trouble, error.what()) != error.what())
        setup.log(trouble + "; trying again");
    }
  } while (setup.context.sleep_until(now_ns() + retry_pause_ns));
}

}  // namespace

void play_frames(const NodeSetup& setup, const Playback& playback, const std::vector<Frame>& frames,
                 const Emit& emit) {
  const auto each = [&](const NodeSetup& /*setup*/, const Emit& pass) {
    for (size_t i = 0; i < frames.size() && pass(frames[i]);) ++i;
  };
  play(setup, playback, each, emit);
}

NodeType recording(BlockType type, Source once) {
  type.parameters =
      type.parameters +
      ParameterSpecs{switch_parameter("realtime",
                                      "Play the frames as a camera would, so that busy nodes drop "
                                      "some. By default this is done if a rate is set.",
                                      nullptr),
                     rate_parameter("Frames a second, in place of its own."),
                     switch_parameter("loop", "Start again at its end."),
                     {"preload", ValueType::integer,
                      "Decode this many frames first, and play only those, so that decoding is not "
                      "measured.",
                      at_least(1)}};
  return {std::move(type), Role::source,
          [pattern = std::move(once)](const NodeSetup& setup, const Emit& emit) {
            const Source once = pattern;  // NOLINT(performance-unnecessary-copy-initialization)
            const Number rate_hz = setup.parameters.find<double>("rate");
            const Playback playback{
                rate_hz, setup.parameters.find<bool>("realtime").value_or(rate_hz.has_value()),
                setup.parameters.get<bool>("loop")};
            const auto count = setup.parameters.find<size_t>("preload");
            if (!count) return play(setup, playback, once, emit);
            play_frames(setup, playback, preload(setup, once, *count), emit);
          }};
}

NodeType connection(BlockType type, Source once) {
  type.parameters.push_back(switch_parameter("wait",
                                             "Wait for the source if it is missing at the start. A "
                                             "source that is lost later is always waited for."));
  return {std::move(type), Role::source,
          [once = std::move(once)](const NodeSetup& setup, const Emit& emit) {
            keep_connected(setup, once, emit);
          }};
}

}  // namespace headroom::flow
