// Every model runs through a Runner, in a benchmark, a flow and the library alike. It is the only
// owner of sessions, streams, captured CUDA graphs and stage timers.
#pragma once

#include "runtime/graph.h"
#include "runtime/image_ops.h"
#include "runtime/mask_ops.h"
#include "runtime/stage_clock.h"

namespace headroom {

// Calibration and the fidelity check see what each graph really takes and gives through one of
// these.
struct GraphObserver {
  // If this returns outputs, they stand in for the run, and the graph is not even loaded.
  std::function<std::optional<Tensors>(const Graph&, const Tensors& inputs)> before = {};
  std::function<void(const Graph&, const Tensors& outputs)> after = {};
  // If this is set, all tensors are made and kept on the host, and outputs keep their own types.
  // The observer's time is then in no stage.
  bool needs_host = true;
};

// Returns whether a Runner opens the device for this model, or leaves that to its runtimes.
bool has_own_stream(const Model& model);
// Returns the tensors with every kind of float on the host as contiguous float32.
Tensors as_floats(std::span<const Tensor> tensors);
// Returns a view of one entry along the first axis, which stays as an axis of size 1.
Tensor row_of(Tensor tensor, int64_t row);

// A Runner stays on the thread that made it, because runtimes keep captured graphs by thread.
class Runner {
 public:
  // A GPU starts the waiting work of a higher priority first.
  Runner(const Model& model, Device device, int priority = 0);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  // The reference lasts as long as the Runner.
  Graph& graph(const std::string& name = main_graph) { return graphs_.at(name); }
  std::map<std::string, Graph>& graphs() { return graphs_; }
  ImageOps& images() { return images_; }
  MaskOps& masks() { return masks_; }
  StageClock& clock() { return clock_; }
  const Stream& stream() const { return stream_; }

  // Returns a tensor that is on the host as it is, and otherwise a copy of the same type.
  Tensor to_host(const Tensor& tensor);
  // Returns the tensors on the host and contiguous, with every kind of float as float32.
  Tensors fetch(Tensors tensors);
  // These two return a tensor for a graph, which lies on the GPU if `shares_device_memory`.
  Tensor place(const Tensor& contiguous);
  Tensor zeros(DataType type, const Shape& shape);
  // The target is from `zeros`, and has as many elements as the source.
  void copy(const Tensor& source, const Tensor& target);

  void observe(GraphObserver observer) { observers_.push_back(std::move(observer)); }
  const std::vector<GraphObserver>& observers() const { return observers_; }

  // Moves the work before and after the graphs to the GPU. If that cannot be done,
  // `images().cpu_reason()` says why.
  void load_gpu_kernels();
  // Returns null unless those kernels are loaded, and no observer needs the host.
  GpuQueue* gpu_kernels() { return has_kernels_ && !needs_host() ? &gpu_ : nullptr; }
  // Returns whether one graph's outputs can go into any other without leaving the GPU.
  bool shares_device_memory();
  // Waits for what is left on the GPU, and lets go of the batch's pictures.
  void end_batch();
  // Counts the batches that have ended.
  int64_t batch_number() const { return batch_number_; }

 private:
  friend class Graph;
  std::unique_ptr<Session> open(const GraphSpec& spec) const;
  bool needs_host() const;

  Device device_;
  Stream stream_;
  Stream host_stream_{Device()};
  StageClock clock_{stream_};
  GpuQueue gpu_{stream_, clock_};
  bool has_kernels_ = false;
  ImageOps images_{*this};
  MaskOps masks_{gpu_};
  std::vector<GraphObserver> observers_;
  std::map<std::string, Graph> graphs_;
  int64_t batch_number_ = 0;
};

}  // namespace headroom
