// Runs one step in a process of its own, or finds its result in the cache.
#pragma once

#include <functional>

#include "base/progress.h"
#include "model/source/model_files.h"
#include "optimize/plan.h"
#include "optimize/target.h"
#include "record/optimization.h"
#include "record/timing.h"

namespace headroom {

// Says what the model will be fed.
struct Examples {
  std::vector<TensorSpec> declared;
  std::vector<Shape> shapes;
  int64_t batch = 1;
  // These are the inputs with the names of their axes, and the sizes of those that may change.
  std::vector<TensorSpec> named = {};
  AxisSizes axes = {};
  // This is set if each batch of sequences has a length of its own, up to this one.
  Count longest_length = {};
  // An engine gets kernels of their own for each of these, which has a shape for each input.
  std::vector<std::vector<Shape>> exact_shapes = {};
  // These are the task's, which tell by their names' starts what stays on the device.
  Texts resident_inputs = {};
  // The rest is for a step that takes samples. `identity` changes whenever they do.
  Text origin = {};
  Count count = {};
  std::string identity = {};
  // Writes each batch into the folder, and returns its files, one for each input.
  std::function<std::vector<Texts>(const fs::path&)> write = {};
};

// The result is in the cache, whole or not at all. If it is not there yet, `before_converting` is
// called first, and may refuse by throwing.
OptimizationStep run_step(const Step& step, const FetchedModel& input, const Examples& examples,
                          const Target& target, Progress& progress,
                          const std::function<void()>& before_converting = {});

// Copies the result, and any weights beside it. What was there stays until the copy is whole.
void publish(const OptimizationStep& result, const fs::path& path, Progress& progress);

}  // namespace headroom
