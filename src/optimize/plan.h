// Finds the steps that lead from a model, through its optimizers, to what its runtime opens.
#pragma once

#include "optimize/optimizers.h"

namespace headroom {

struct Step {
  const OptimizerType* type = nullptr;
  Parameters parameters;

  // Tells whether the step needs real samples, for ranges or to tell which layers suffer.
  bool takes_samples() const;
  bool quantizes() const;
  bool is_dynamic() const;
  // Dynamic quantization needs no ranges, and so no samples unless it is to rank its layers.
  bool calibrates() const;
  // Tells whether the step can run only on the device that it compiles for.
  bool needs_device() const;
  // Tells whether the result takes only the shapes that it was made for.
  bool fixes_shapes() const;
};

// Fails, naming both formats, where there is no way from one to the next.
std::vector<Step> plan_steps(const std::string& format, const std::vector<Block>& optimizers,
                             const std::string& runtime_format);

// Tells whether `plan_steps` finds a way.
bool has_plan(const std::string& format, const std::vector<Block>& optimizers,
              const Block& runtime);

// Returns the last precision below FP32 that these optimizers give an ONNX graph, if any.
std::optional<std::string> lowest_precision(const std::vector<Block>& optimizers);
bool needs_calibration(const std::vector<Block>& optimizers);
// Returns where the last optimizer is to put a copy of its result, if anywhere.
std::optional<std::string> published_path(const std::vector<Block>& optimizers);

// Refuses what Headroom cannot do, and notes what will have no effect. `where` starts the messages.
void check_optimizer(const Block& optimizer, const std::string& where, Texts& notes);

// Returns the format that `model_framework` names, if it names one.
std::optional<std::string> named_format(const Block& optimizer);

}  // namespace headroom
