// Sends all that a scenario names, and rewrites it to name the copies.
#pragma once

#include "app/flow/flow_file.h"
#include "app/remote/courier.h"
#include "app/run/optimization.h"

namespace headroom {

// Which of the original's outputs the target will compare with.
struct Comparing {
  bool is_wanted = false;
  Count sample_limit = {};
};

// Such a model is fetched on the host and opened on the target, which checks that it fits.
bool is_too_large_to_hand_over(const Scenario& scenario);

class Shipment {
 public:
  Shipment(Connection& connection, Progress& progress)
      : connection_(connection), courier_(connection, progress), progress_(progress) {}

  // `done` is the host's share of it, or null for a model that is too large to hand over.
  Scenario ship(Scenario scenario, const Optimization* done, Comparing comparing = {});
  // With the user's own definitions of platforms.
  Block ship_platform(Block platform);
  std::vector<fs::path> ship_platform_files(const std::vector<fs::path>& files);
  // Its parameters, and not its model.
  void ship_node(flow::NodePlan& node);

  Courier& courier() { return courier_; }

 private:
  Scenario ship_blocks(Scenario scenario, bool may_calibrate);
  void ship_locations(Block& block, const BlockType& type, const std::vector<std::string>& except);
  std::string ship_location(const std::string& location, bool is_folder);
  void ship_dataset(Block& dataset);
  void ship_handover(Handover& handover);
  void ship_model(FetchedModel& model, std::set<fs::path> companions);
  void ship_large_model(Scenario& scenario);
  void redirect(Parameters& parameters, const char* name);

  Connection& connection_;
  Courier courier_;
  Progress& progress_;
  // What stands in for each dataset's preparation.
  std::map<std::string, Json> datasets_;
};

}  // namespace headroom
