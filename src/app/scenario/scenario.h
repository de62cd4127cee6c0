// These functions read and check a scenario without running anything. They download only the
// small files that tell what a model is, if it was named with no preset.
#pragma once

#include <memory>

#include "base/block.h"
#include "base/tensor.h"
#include "tasks/model_setup.h"

namespace headroom {

// An override is one value from the command line, as in `--set runtime.threads=2`.
struct Override {
  std::string block;
  // The path holds "type", a parameter, or a parameter and a key of its map. An empty one stands
  // for the whole block.
  Texts path;
  Node value;
};

// Parses "block.parameter=value", and throws an InputError for any other form.
Override parse_override(const std::string& text);

struct Handover;
class Machine;

struct Scenario : ModelSetup {
  Block report;
  // With this, a server is measured, and the blocks of a model name nothing.
  std::optional<Block> server;
  // On a target, this stands in for the model's location.
  std::shared_ptr<const Handover> handover;
};

// Returns whether the name ends as a YAML or JSON file does. It reads nothing.
bool is_scenario_file(const std::string& target);

// Returns the checked scenario, with every default settled.
// `target` is a scenario file or, by its extension, a model. `content` stands in for the file's.
// `machine` is the one that is to run it, and is asked only what the scenario leaves open.
// A model that `is_served` will be given samples of any size as they come.
Scenario load_scenario(const std::string& target, const std::vector<Override>& overrides,
                       Machine& machine, const Node* content = nullptr, bool is_served = false);

// Returns whether the file or the overrides have a `server` block.
bool has_server(const std::string& target, const std::vector<Override>& overrides);
// This is `load_scenario` for a command that can measure a server too.
Scenario load_scenario_or_server(const std::string& target, const std::vector<Override>& overrides,
                                 Machine& machine);

// Makes the scenario run the file that its last optimizer once wrote, as `test` without `optimize`
// does. It changes nothing if that file is missing or older than the model.
void take_compiled_model(Scenario& scenario);

// Reads only the `report` block, for a command that measures nothing. `file` may be empty.
Block load_report_block(const std::string& file, const std::vector<Override>& overrides,
                        Texts& notes);

// Returns the scenario with every default filled in and every secret masked, in a form that
// `load_scenario` reads.
Json resolved_json(const Scenario& scenario);

}  // namespace headroom
