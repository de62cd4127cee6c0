// A ScenarioTransfer sends a target all that a scenario names, and rewrites the scenario to name
// the copies.
#pragma once

#include "app/flow/flow_file.h"
#include "app/remote/file_transfer.h"
#include "app/run/optimization.h"

namespace headroom {

// This says whether the target will compare with the original's outputs, and with how many.
struct Comparing {
  bool is_wanted = false;
  Count sample_limit = {};
};

// Such a model is fetched on the host and opened on the target, which checks that it fits.
bool is_too_large_to_hand_over(const Scenario& scenario);

class ScenarioTransfer {
 public:
  ScenarioTransfer(Connection& connection, Progress& progress)
      : connection_(connection), files_(connection, progress), progress_(progress) {}

  // Returns the scenario for the target. `done` is the host's share of optimizing it, or null for a
  // model that is too large to hand over.
  Scenario send(Scenario scenario, const Optimization* done, Comparing comparing = {});
  // Sends the user's own definitions of platforms, and returns the block for the target.
  Block send_platform(Block platform);
  std::vector<fs::path> send_platform_files(const std::vector<fs::path>& files);
  // Sends the files that a node's parameters name, but not its model.
  void send_node(flow::NodePlan& node);

  FileTransfer& files() { return files_; }

 private:
  void send_blocks(ModelSetup& scenario, bool may_calibrate);
  void send_locations(Block& block, const BlockType& type, const Texts& except);
  std::string send_location(const std::string& location, bool is_folder);
  void send_dataset(Block& dataset);
  void send_handover(Handover& handover, bool has_steps_left);
  void send_optimizers(std::vector<Block>& optimizers);
  void send_model(FetchedModel& model, std::set<fs::path> companions);
  void send_large_model(Scenario& scenario);
  void redirect(Parameters& parameters, const char* name);

  Connection& connection_;
  FileTransfer files_;
  Progress& progress_;
  // For each dataset, this holds what preparing it on the host changed.
  std::map<std::string, std::shared_ptr<const Block>> datasets_;
};

}  // namespace headroom
