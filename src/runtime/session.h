#pragma once

#include <sys/types.h>

#include <span>
#include <vector>

#include "base/tensor.h"
#include "record/model_info.h"
#include "record/runtime_info.h"

namespace headroom {

// A real value is scale x (stored - zero_point).
struct Quantization {
  double scale = 1;
  double zero_point = 0;
};

struct SessionInfo {
  RuntimeInfo runtime;
  std::vector<TensorSpec> inputs;
  bool can_capture = false;
  // The keys are the tensors' names.
  std::map<std::string, Quantization> quantized_inputs = {};
  std::map<std::string, Quantization> quantized_outputs = {};
  // After a capture it still takes other shapes, and can capture each of them too.
  bool captures_several = false;
};

// Reads the JSON that `describe` of include/headroom/runtime_plugin.h gives.
SessionInfo read_description(const Json& description);

// A span is one time that a layer ran, by the host's clock.
struct LayerSpan {
  std::string name;
  std::string type;
  bool on_gpu = false;
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  // This is the time of the layer's kernels, if the runtime knows it.
  Count gpu_ns;
  Text precision;
  Text kernel;
};

void to_json(Json& json, const LayerSpan& value);
void from_json(const Json& json, LayerSpan& value);

// A session is one graph, loaded into a runtime and tied to a stream. Use it on the thread that
// opened it.
class Session {
 public:
  virtual ~Session() = default;

  virtual SessionInfo describe() = 0;

  // Returns whether inputs may lie on the GPU. If not, the caller brings them to the host first.
  virtual bool takes_device_tensors() const { return false; }

  // Enqueues a copy of the inputs, which are contiguous, in the graph's order, and of its types.
  virtual void set_inputs(std::span<const Tensor> inputs) = 0;
  // Lets `enqueue` read the inputs where they lie, until the next `set_inputs` or `bind_inputs`.
  // The caller keeps them alive. A session may copy any of them instead, so the caller binds again
  // before each `enqueue`, which costs almost nothing for the same addresses.
  virtual void bind_inputs(std::span<const Tensor> inputs) { set_inputs(inputs); }
  virtual void enqueue() = 0;
  // Waits for the outputs and copies them to the host.
  virtual std::vector<Tensor> fetch_outputs() = 0;
  // Returns the outputs where they lie, contiguous and ordered on the stream. The session's next
  // call may overwrite or free them.
  virtual std::vector<Tensor> output_views() = 0;

  // Makes `enqueue` replay a CUDA graph. After a failure the session is of no more use. Buffers
  // that are bound at this time become the graph's: they must live as long as the session, and an
  // input that later comes from another address is copied over them.
  virtual void capture() = 0;

  // Returns the layers that ran, if the model was loaded with a profile folder.
  virtual std::vector<LayerSpan> end_profile() = 0;

  // If another process runs the model, these return its ID, and how much of the last `enqueue` went
  // on talking to it.
  virtual pid_t process() const { return 0; }
  virtual int64_t overhead_ns() const { return 0; }
};

}  // namespace headroom
