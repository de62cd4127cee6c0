// Settles the shape and the data of each input, from the graph and from what the user gave.
#pragma once

#include <map>

#include "measure/made_up_inputs.h"
#include "record/timing.h"

namespace headroom {

using GivenShapes = std::map<std::string, std::string>;

struct InputRequest {
  // The keys are inputs' names or positions. A shape's key may also be the name of an axis.
  GivenShapes shapes;
  std::map<std::string, std::string> files;
  std::optional<int64_t> batch;
  // This says what the inputs are for, if the model has an ONNX graph that tells.
  std::optional<DataFlow> flow = {};
  // This is unset where a task feeds the model.
  bool makes_up_values = true;
};

struct InputPlan {
  // The tensors that have a file are filled in, and the others are zero.
  std::vector<Tensor> tensors;
  // These say how each is made up. One that is from a file has none.
  std::vector<std::optional<Filling>> fillings;
  int64_t batch = 1;
};

// Reads "1x3x224x224", "32,128", or "1,sequence", in which a name stands for an axis's size.
TensorSpec parse_named_shape(std::string_view text);
// Writes an input's shape in that form, with the names of those axes that are among `named`.
std::string named_shape_text(const TensorSpec& input, const AxisSizes& named);

// Fixes the axes that the user fixed, and returns those that were fixed by name. Of an axis with
// several sizes it takes the first. A task may then fix more of them.
AxisSizes apply_shapes(std::vector<TensorSpec>& inputs, const GivenShapes& shapes);
// Returns `shapes` for each combination of the sizes that it lists for these axes, the first first.
std::vector<GivenShapes> sweep_over(const AxisSizes& axes, const GivenShapes& shapes);

// Takes the graph's `declared` inputs, and the same ones `narrowed` by shapes and a task.
InputPlan plan_inputs(const std::vector<TensorSpec>& declared, std::vector<TensorSpec> narrowed,
                      const InputRequest& request);

struct ShapePlan {
  std::vector<Shape> shapes;
  int64_t batch = 1;
};

// Returns the same shapes, with no memory taken for them.
ShapePlan plan_shapes(const std::vector<TensorSpec>& declared, std::vector<TensorSpec> narrowed,
                      std::optional<int64_t> batch);

// Returns a second set that differs from the first, and that the model can be expected to accept.
std::vector<Tensor> other_inputs(const InputPlan& plan, uint64_t seed);

}  // namespace headroom
