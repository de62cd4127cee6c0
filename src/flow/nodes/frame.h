// Frames and packets travel through a flow. A frame is decoded once, and every node shares it.
#pragma once

#include <atomic>

#include "data/selection.h"
#include "flow/ros/calibration.h"
#include "record/values.h"
#include "tasks/result.h"

namespace headroom::flow {

// A source that does not tell its own rate is taken to have this one.
inline constexpr double usual_rate_hz = 30;

struct Frame {
  // The picture is in colour. It is empty for a sample that has none, such as a text.
  LazyImage image;
  // This is by the monotonic clock. The header has the same moment by the wall clock, for others to
  // read.
  int64_t captured_ns = 0;
  // A live frame comes at a pace of its own, so a node that is busy goes without it.
  bool is_live = false;
  Number rate_hz = {};
  // Each source counts its frames from 0.
  int64_t id = 0;
  int64_t decode_ns = 0;
  // This many frames were lost since the one before.
  int64_t missed = 0;
  // The flow makes a header for a frame that came with none.
  std::optional<ros::Header> header = {};
  // A frame from a bag has the time at which the bag logged it.
  Count logged_ns = {};
  // A frame from a folder or a dataset has its sample, which holds its inputs besides the picture.
  std::optional<Sample> sample = {};
  std::shared_ptr<const Selection> dataset = {};
  // Such a frame comes only when somebody speaks. The next one does not stand in for it, and a long
  // wait for one is no fault.
  bool is_sporadic = false;
  // A source of those opens with a frame on which the models only warm up.
  bool is_warmup = false;
  // This is the position of its source in the plan.
  size_t source = 0;
  // It took this long from its capture to arrive here.
  int64_t transport_ns = 0;
  // Frames are joined by these: how often their recording has started again, and a time in it.
  int64_t lap = 0;
  int64_t time_ns = 0;
  // These are its values besides the picture, such as depth or joints, if it has any.
  std::shared_ptr<const Values> values = {};
  // Its depth is as seen from this ROS frame.
  Text depth_frame_id = {};
  // The picture only shows that depth.
  bool is_depth = false;
  std::shared_ptr<const ros::Calibration> calibration = {};

  const Plane* depth() const { return values ? values->get_if<Plane>(depth_value) : nullptr; }
  Size size() const { return image.size(); }
};

inline Frame frame_of(Image image) { return {LazyImage(with_channels(std::move(image), 3))}; }

inline Frame frame_of(const Sample& sample) {
  Frame frame{.sample = sample};
  LoadedSample loaded = load_sample(sample);
  if (const auto* picture = loaded.inputs.get_if<SharedImage>(image_value)) {
    const auto& pixels = picture->pixels;
    frame.image = pixels.channels() == 3 ? pixels : frame_of(*pixels).image;
  } else {
    frame.sample->inputs = std::move(loaded.inputs);
  }
  return frame;
}

// Returns a text or a sound for each of these inputs, on which a model can warm up.
inline Values warmup_values(const std::vector<ValueSpec>& inputs) {
  constexpr int usual_sample_rate = 16000;
  Values values;
  for (const ValueSpec& input : inputs) {
    if (input.is_optional) continue;
    if (input.kind == ValueKind::text) values[input.name] = std::string("Hello.");
    if (input.kind == ValueKind::audio)
      values[input.name] = Audio{std::vector<float>(usual_sample_rate), usual_sample_rate};
  }
  return values;
}

// Returns the frame as a pipeline and a scorer take it.
inline LoadedSample sample_of(const Frame& frame) {
  LoadedSample loaded;
  if (frame.sample) loaded = {*frame.sample, frame.sample->inputs};
  if (frame.image) loaded.inputs[image_value] = SharedImage{frame.image};
  return loaded;
}

inline constexpr const char* joints_value = "joints";

// A model whose results are scored adds these two texts to them, for the Record's quality.
inline constexpr const char* method_value = "method";
inline constexpr const char* preprocessing_value = "preprocessing";
// If it hides faint objects from its other nodes, it adds all of its objects under this name.
inline constexpr const char* all_objects_value = "all_objects";

// An Answer is what one model made of a frame.
struct Answer {
  // This is null if the model gave no result, and `refusal` may then say why.
  std::shared_ptr<const Result> result;
  int64_t at_ns = 0;
  int64_t work_ns = 0;
  std::string refusal = {};
  bool is_non_finite = false;
};

// Tracks one frame through a flow's models, and calls `on_release` when the last one lets go of it.
struct FrameContext {
  FrameContext() = default;
  FrameContext(size_t node_count, std::function<void(FrameContext&)> on_release)
      : answers(node_count), on_release_(std::move(on_release)) {}
  FrameContext(const FrameContext&) = delete;
  FrameContext& operator=(const FrameContext&) = delete;
  ~FrameContext() {
    if (on_release_) on_release_(*this);
  }

  // These are the frame's pixels on the GPU numbered `gpu`, if they have been uploaded.
  std::shared_ptr<std::byte* const> on_gpu;
  int gpu = 0;
  // This is their offset in the memory that workers share, if models are isolated.
  std::shared_ptr<const int64_t> shared_at;
  // Each model writes only the answer at its own position in the plan.
  std::vector<Answer> answers;
  // A model has run this many frames together with this one, counting it.
  std::atomic<size_t> batch_size = 1;
  // Models warm up on such a frame, and no figure counts it.
  bool is_warmup = false;
  // The result of a request goes to whoever asked, and to no other node.
  bool is_request = false;

 private:
  std::function<void(FrameContext&)> on_release_;
};

struct Packet {
  std::shared_ptr<const Frame> frame;
  // This is null for a frame that comes straight from a source.
  std::shared_ptr<const Result> result = {};
  // This says by which of the receiver's links the packet came.
  size_t input = 0;
  int64_t sent_ns = 0;
  // Only a packet for a model has a context.
  std::shared_ptr<FrameContext> context = {};
  // A sink that joins its inputs finds the answer of each here.
  std::vector<Answer> joined = {};
};

}  // namespace headroom::flow
