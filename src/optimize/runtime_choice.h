// Chooses the fastest runtime and optimizers that a machine has, and the slower ways to fall back
// on.
#pragma once

#include "optimize/machine.h"
#include "runtime/registry.h"
#include "tasks/model_setup.h"

namespace headroom {

// This ends an error about a GPU that cannot be used.
inline constexpr const char* cpu_instead = "Or add --device cpu to measure the CPU";

// Says what the user wrote of the runtime.
struct GivenRuntime {
  bool is_named = false;
  Texts parameters = {};
};

// On a GPU, replaces a runtime that the user did not name by the fastest that the machine has, and
// keeps the others as fallbacks. With `follows_optimizers`, the last optimizer's runtime stays
// first.
void choose_runtime(const GivenRuntime& given, bool follows_optimizers, Machine& machine,
                    ModelSetup& setup);

struct AutoOptimizer {
  // This is an optimizer's type, or the format that it makes.
  std::string name;
  Text precision = {};
};

// Returns what `--optimize auto` stands for. `runtime` is the one that the user named, if any.
AutoOptimizer choose_optimizer(const ModelSetup& setup, const RuntimeType* runtime,
                               Machine& machine);

// Adds the slower variants that `auto` takes if the setup's own cannot be built or is damaged. They
// keep the precision unless `precision_is_open`.
void add_auto_fallbacks(const GivenRuntime& given, bool precision_is_open, Machine& machine,
                        ModelSetup& setup);

// Tells whether `auto` would make a model for this runtime no slower on a GPU.
bool gains_from_auto(const Block& runtime);
// Tells whether this runtime's models are built for a range of shapes, and are fastest with one.
bool builds_for_shapes(const Block& runtime);

// Gives `original` the runtime that it would get if it were measured alone, unless the optimized
// model runs in the original's own. A slower runtime would flatter the optimizers.
void run_as_by_default(const ModelSetup& optimized, ModelSetup& original, Machine& machine);
// Tells whether a model of the format `made` is only the original as that runs on a GPU.
bool is_usual_form(const std::string& original, const std::string& made);

}  // namespace headroom
