// These functions read and check a scenario without running or downloading anything.
#pragma once

#include <memory>

#include "base/block.h"
#include "base/tensor.h"

namespace headroom {

// One value from the command line, as in `--set runtime.threads=2`.
struct Override {
  std::string block;
  // "type", a parameter, or a parameter and a key of its map. Empty for the whole block.
  std::vector<std::string> path;
  Node value;
};

// From "block.parameter=value".
Override parse_override(const std::string& text);

struct Handover;
class Machine;

// A slower way to run the model, for when the chosen one cannot be built or damages it.
struct Fallback {
  std::vector<Block> optimizers;
  Block runtime;
};

struct Scenario {
  Block platform;
  std::optional<Block> dataset;
  Block model_wrapper;
  std::vector<Block> optimizers;
  Block runtime;
  Block benchmark;
  Block report;
  std::optional<Block> inference_loop;

  // Of the model that the optimizers start from. One that is built with random weights has no
  // location.
  std::string model_location;
  std::string model_format;
  // The wrapper's parameters that hold only a preset's default, which the model's own configuration
  // replaces once it has been fetched.
  std::vector<std::string> open_parameters = {};
  Device device;
  // Why Headroom chose this device and runtime, where they were left open.
  std::optional<std::string> reason = {};
  // These are in order of preference. A runtime or an optimizer that the user named has none.
  std::vector<Fallback> fallbacks = {};
  // The optimizers are those of `auto`, whose result must pass the fidelity check wherever it runs.
  bool is_auto = false;
  bool has_gpu_onnxruntime = true;
  // The model will be given pictures that are not known yet, as in a flow.
  bool takes_any_picture = false;
  // A compiler fixes an open batch axis at this size, unless the benchmark names one.
  std::optional<int64_t> usual_batch = {};
  // Parameters that have no effect, and the like.
  std::vector<std::string> notes;
  // Set on a target, where it stands in for the model's location.
  std::shared_ptr<const Handover> handover;
};

inline bool has_random_weights(const Scenario& scenario) {
  return scenario.model_wrapper.parameters.find<bool>("random_weights") == true;
}

bool is_scenario_file(const std::string& target);

// `target` is a scenario file or, by its extension, a model. `content` stands in for the file's.
// `machine` is the one that is to run it, and is asked only what the scenario leaves open.
Scenario load_scenario(const std::string& target, const std::vector<Override>& overrides,
                       Machine& machine, const Node* content = nullptr);

// Makes the scenario run the file that its last optimizer once wrote, as `test` without `optimize`
// does. It changes nothing if that file is missing or older than the model.
void take_compiled_model(Scenario& scenario);

// Only the `report` block, for a command that measures nothing. `file` may be empty.
Block load_report_block(const std::string& file, const std::vector<Override>& overrides,
                        std::vector<std::string>& notes);

// With every default filled in and every secret masked. It is itself a scenario.
Json resolved_json(const Scenario& scenario);

}  // namespace headroom
