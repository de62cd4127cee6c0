#pragma once

#include <set>

#include "runtime/model.h"
#include "runtime/output_checks.h"

namespace headroom {

class Runner;

// A detailed clock reports under this name how long the host takes to hand the main graph to a GPU.
// That time is also a part of the graph's own stage.
inline constexpr const char* enqueue_stage = "enqueue";

inline bool is_on_gpu(const Tensor& tensor) { return tensor.device.is_cuda(); }

// One of a model's graphs. It loads on first use, so a process holds only the graphs that it runs.
class Graph {
 public:
  Graph(Runner& runner, std::string name, GraphSpec spec);

  const std::string& name() const { return name_; }
  const GraphSpec& spec() const { return spec_; }
  Session& session();
  // Frees the session. The next one is loaded with these changes to the recipe.
  void unload(const Json& changes);
  // Describes the runtime as it stands, with whether the graph is captured.
  RuntimeInfo describe();

  const std::vector<TensorSpec>& inputs();
  // Fixes the inputs' names, types and batch size as those of these tensors, without loading.
  void declare(const Tensors& example);
  int64_t batch();
  // The graph's time goes to the stage of its own name, unless this gives another.
  void name_stage(std::string stage) { stage_ = std::move(stage); }

  // Runs the graph and returns outputs on the host, which the caller owns. The inputs are in the
  // graph's order. They may be of any type, and on the host or the device.
  Tensors run(Tensors inputs) { return execute(std::move(inputs), false); }
  // Does the same for outputs that go into other graphs or into the runner's kernels. If those are
  // loaded, the outputs stay on the GPU, contiguous, until this graph's next run, and nothing
  // waits.
  Tensors run_on_device(Tensors inputs) { return execute(std::move(inputs), true); }

  // Returns a tensor for each input, of its type and this shape, which lies where the graph runs.
  // They start as zeros, and last as long as the graph. A CUDA graph reads them in place, so what a
  // pipeline keeps in them is never copied for a run. A capture overwrites them between two
  // batches.
  const Tensors& resident_inputs(const std::vector<Shape>& shapes);

  // Returns whether the last run's outputs stayed on the GPU.
  bool kept_outputs() const { return kept_outputs_ || (wide_ && wide_->kept_outputs_); }

  // Opens a second, captured session for batches of this size, if the graph takes them. No other
  // thread may use the GPU meanwhile.
  void open_wide(int64_t batch);
  // Returns this graph or its wide twin, whichever was measured to be quicker for so many samples.
  Graph& for_count(int64_t count) { return wide_ && count >= least_wide_count_ ? *wide_ : *this; }

  bool can_capture();
  bool is_captured() const { return !captured_shapes_.empty(); }
  const std::vector<Shape>& captured_shapes() const { return captured_shapes_; }
  // Captures a CUDA graph and checks it against the reference. If that fails, the graph runs as
  // before, and `describe` says why. No other thread may use the GPU meanwhile.
  void capture(const Reference& reference);
  // Captures one more shape in a session that `captures_several`. Any other shape then runs without
  // a CUDA graph, and costs none of those that there are.
  void capture_among_others(const Reference& reference) {
    takes_other_shapes_ = true;
    if (can_capture()) capture(reference);
  }
  // Goes back to running without a CUDA graph, for good.
  void drop_capture(std::string reason);
  // Only a pipeline knows the shapes that it gives a graph beside the main one. Once these have
  // stayed the same for some runs, `capture_as_used` captures it on the latest inputs.
  bool has_steady_shapes() const { return recent_inputs_.size() == 2; }
  void capture_as_used();
  // Makes the main graph such a graph, for a caller that brings tensors of its own.
  void learn_shapes() { learns_shapes_ = true; }

 private:
  Tensors execute(Tensors inputs, bool may_stay);
  void conform(Tensors& inputs);
  void meet_shapes(const Tensors& inputs);
  Tensors run_in_laps(const Tensors& inputs, bool may_stay);
  Tensors take_outputs(bool may_stay);
  void follow_shapes(const Tensors& inputs);

  Runner& runner_;
  std::string name_;
  std::string stage_;
  GraphSpec spec_;
  // These outlive the session, whose CUDA graph may read them.
  Tensors resident_;
  std::unique_ptr<Session> session_;
  std::optional<std::vector<TensorSpec>> inputs_;
  bool copies_inside_ = false;
  bool kept_outputs_ = false;
  std::set<std::vector<Shape>> met_shapes_;
  std::unique_ptr<Graph> wide_;
  int64_t least_wide_count_ = 0;

  std::vector<Shape> captured_shapes_;
  bool takes_other_shapes_ = false;
  Text capture_failure_;
  bool learns_shapes_ = name_ != main_graph;
  std::vector<Shape> last_shapes_;
  int64_t steady_runs_ = 0;
  std::vector<Tensors> recent_inputs_;
};

}  // namespace headroom
