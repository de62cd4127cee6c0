// A fast answer is worthless if it is no answer, or the same for every input.
#pragma once

#include "record/outputs.h"
#include "runtime/session.h"

namespace headroom {

using Tensors = std::vector<Tensor>;

// Holds two inputs, and what a plain run gave for each.
struct Reference {
  Tensors first_inputs;
  Tensors second_inputs;
  Tensors first_outputs;
  // This is empty if no second input could be had that differs and that the model accepts.
  std::optional<Tensors> second_outputs;
};

Tensors infer(Session& session, const Tensors& inputs);

bool has_non_finite(const Tensor& tensor);

// Returns whether the tensors differ by at most this share of the expected ones' norms.
bool are_close(const Tensors& found, const Tensors& expected, double share);

// `first_outputs` are those of `first`, which the session has run already.
Reference make_reference(Session& session, Tensors first, Tensors first_outputs, Tensors second);
OutputCheck check_outputs(const Reference& reference);

// Captures a CUDA graph and compares it with the reference on both inputs: a graph that froze a
// value or a branch would pass on one. Returns why it cannot be used; the session then cannot
// either. If there are `buffers`, the graph reads its inputs there from then on.
Text capture_checked(Session& session, const Reference& reference, const Tensors& buffers = {});

}  // namespace headroom
