// The sections of a Record that tell how a flow went.
#pragma once

#include "record/optimization.h"
#include "record/outputs.h"
#include "record/values.h"

namespace headroom {

// A percentile is unknown where there were too few samples for it.
struct Durations {
  int64_t count = 0;
  Number mean_ms;
  Number p50_ms;
  Number p90_ms;
  Number p99_ms;
  Number max_ms;
};

struct NodeStage : Durations {
  std::string name;
};

struct NodeModel {
  std::string preset;
  std::string source;
  std::string sha256;
  // The weights are real, random or stand-in.
  std::string weights;
  Text licence_restriction;
  std::string runtime;
  std::string device;
  Text precision;
  std::vector<int64_t> input_shape;
  bool cuda_graph = false;
  Text cuda_graph_failure;
  Count cpu_fallback_count;
  // Frames are resized and normalized on the cpu or on the gpu.
  std::string preprocessing;
  // This says why a model on a GPU has its frames prepared on the CPU.
  Text preprocessing_reason;
  int64_t priority = 0;
  Count gpu_share_percent;
  // The steps that made the model, each with its fidelity to the original.
  std::vector<OptimizationStep> optimization;
  // This is of the whole model. An older Record has only that of its last step.
  std::optional<Fidelity> fidelity;
};

struct FlowNode {
  std::string name;
  std::string type;
  // The role is source, model or sink.
  std::string role;
  // These name the upstream nodes.
  Texts inputs;
  int64_t frames = 0;
  int64_t dropped = 0;
  int64_t malformed = 0;
  int64_t restarts = 0;
  // A model gave NaN or infinity for this many frames.
  int64_t non_finite = 0;
  // A live source gave no frame for this long, between two frames or after its last.
  Number longest_silence_s;
  // The source was lost or the sink could not write, and that had not passed when the flow ended.
  bool lost = false;
  Number frames_per_s;
  // The node's busiest thread worked for this share of the run.
  Number busy_share;
  Number objects_per_frame;
  // A model that several sources share ran this many frames at once, on average.
  Number frames_per_batch;
  // A video or a stream was decoded by the cpu, by nvdec, or by a Jetson into nvmm.
  Text decoder;
  std::optional<Durations> queue_wait;
  // This is the node's own time for a frame.
  std::optional<Durations> work;
  // The latency runs from a frame's capture until this node is done with it.
  std::optional<Durations> latency;
  std::vector<NodeStage> stages;
  std::optional<NodeModel> model;
  Texts files;
};

struct FlowEvent {
  double at_s = 0;
  std::string node;
  std::string message;
};

struct TrialModel {
  std::string name;
  // These two are of the model's own work on a frame.
  Number alone_p50_ms;
  Number together_p50_ms;
};

// Holds the measurement of one way to share the device.
struct IsolationTrial {
  std::string name;
  Text failure;
  std::vector<TrialModel> models;
  // The models reach this rate together, when they run as fast as they can.
  Number frames_per_s;
  // The rest is measured with all models running at this rate, which is the source's.
  Number rate_hz;
  std::optional<Durations> latency;
  Count dropped;
  Number peak_rss_mb;
  Number peak_gpu_mb;
};

struct Flow {
  std::string isolation;
  Number duration_s;
  Text stop_reason;
  // A source sets the pace, so that frames can be dropped.
  bool live = false;
  std::vector<FlowEvent> events;
  std::vector<IsolationTrial> trials;
  Text recommended;
  Text recommendation_reason;
  // These are a few frames with their results drawn on them.
  std::vector<Picture> pictures;
};

}  // namespace headroom
