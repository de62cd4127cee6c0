// The sections of a Record that tell how a flow went.
#pragma once

#include "record/optimization.h"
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
  // real, random or stand-in.
  std::string weights;
  Text licence_restriction;
  std::string runtime;
  std::string device;
  Text precision;
  std::vector<int64_t> input_shape;
  bool cuda_graph = false;
  Text cuda_graph_failure;
  Count cpu_fallback_count;
  // Where frames are resized and normalized: cpu or gpu.
  std::string preprocessing;
  // Why that is the CPU, for a model on a GPU.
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
  // source, model or sink.
  std::string role;
  // The nodes that feed it.
  std::vector<std::string> inputs;
  int64_t frames = 0;
  int64_t dropped = 0;
  int64_t malformed = 0;
  int64_t restarts = 0;
  // The frames for which a model gave NaN or infinity.
  int64_t non_finite = 0;
  // A live source gave no frame for this long, between two frames or after its last.
  Number longest_silence_s;
  // The source was lost, and had not come back when the flow ended.
  bool lost = false;
  Number frames_per_s;
  // Of the run's time, and of its busiest thread.
  Number busy_share;
  Number objects_per_frame;
  std::optional<Durations> queue_wait;
  // Its own time for a frame.
  std::optional<Durations> work;
  // From a frame's capture until this node is done with it.
  std::optional<Durations> latency;
  std::vector<NodeStage> stages;
  std::optional<NodeModel> model;
  std::vector<std::string> files;
};

struct FlowEvent {
  double at_s = 0;
  std::string node;
  std::string message;
};

struct TrialModel {
  std::string name;
  // Of its own work on a frame.
  Number alone_p50_ms;
  Number together_p50_ms;
};

// One way of sharing the device.
struct IsolationTrial {
  std::string name;
  Text failure;
  std::vector<TrialModel> models;
  // All together, as fast as they go.
  Number frames_per_s;
  // All together, at the source's rate.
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
  // Whether a source sets the pace, so that frames can be dropped.
  bool live = false;
  std::vector<FlowEvent> events;
  std::vector<IsolationTrial> trials;
  Text recommended;
  Text recommendation_reason;
};

}  // namespace headroom
