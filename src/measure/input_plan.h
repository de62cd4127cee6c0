// Settles the shape and the data of each input, from the graph and from what the user gave.
#pragma once

#include <map>

#include "core/tensor.h"

namespace headroom {

struct InputRequest {
  // By an input's name or position. A shape's key may also be the name of an axis.
  std::map<std::string, std::string> shapes;
  std::map<std::string, std::string> files;
  std::optional<int64_t> batch;
};

struct InputPlan {
  // Those with a file are filled in, and the others are zero.
  std::vector<Tensor> tensors;
  std::vector<bool> from_file;
  int64_t batch = 1;
};

// Fixes the axes that the user fixed. A task may then fix more of them.
void apply_shapes(std::vector<TensorSpec>& inputs,
                  const std::map<std::string, std::string>& shapes);

// Takes the graph's `declared` inputs, and the same ones `narrowed` by shapes and a task.
InputPlan plan_inputs(const std::vector<TensorSpec>& declared, std::vector<TensorSpec> narrowed,
                      const InputRequest& request);

struct ShapePlan {
  std::vector<Shape> shapes;
  int64_t batch = 1;
};

// The same shapes, with no memory taken for them.
ShapePlan plan_shapes(const std::vector<TensorSpec>& declared, std::vector<TensorSpec> narrowed,
                      std::optional<int64_t> batch);

// Floats are drawn from -1 to 1 and bytes from their whole range. Other integers are 0 or 1, which
// are valid as token numbers, masks and indices alike.
void fill_randomly(const Tensor& tensor, uint64_t seed);

// A second set that differs from the first, and that the model can be expected to accept.
std::vector<Tensor> other_inputs(const InputPlan& plan, uint64_t seed);

}  // namespace headroom
