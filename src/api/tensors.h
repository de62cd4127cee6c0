// Takes a caller's tensors to a model's main graph, and the graph's outputs back.
#pragma once

#include "headroom/headroom.h"
#include "runtime/runner.h"

namespace headroom::api {

Tensor public_tensor(headroom::Tensor tensor);
// Returns a view that owns nothing, and refuses a tensor that cannot be one.
headroom::Tensor view_of(const Tensor& given);

// Returns a view of each of the graph's inputs, in its order and with its names. It refuses names,
// shapes and kinds of number that the graph does not take.
Tensors match_inputs(const std::vector<Tensor>& given, const std::vector<TensorSpec>& specs);

// Makes the runner's later work wait until the tensor is ready, and refuses one on another device.
void await_tensor(const Tensor& given, Runner& runner);
// Returns a tensor with any strides on the host, which is a copy only if it was on the GPU.
headroom::Tensor on_host(const headroom::Tensor& tensor, Runner& runner);

// Runs the main graph on tensors that `match_inputs` gave. If the outputs are for the GPU, the
// caller will read them on `stream`.
class GraphCaller {
 public:
  Tensors run(Tensors inputs, const std::vector<TensorSpec>& specs, Runner& runner,
              std::optional<void*> stream);

 private:
  headroom::Tensor own_copy(const headroom::Tensor& output, const Stream& own, void* stream);

  // The caller's work may still read a buffer that it has released. Only a call that has waited for
  // the same stream can safely fill that buffer again.
  std::map<void*, Pool<std::byte*>> pools_;
};

}  // namespace headroom::api
