// What must be known of the machine that measures, before anything runs there.
#pragma once

#include "core/progress.h"
#include "optimize/target.h"
#include "scenario/scenario.h"

namespace headroom {

struct MachineFacts {
  int core_count = 1;
  // Of the runtimes' plug-ins, those that it has.
  std::vector<std::string> plugins;
  std::string host_name;
  Context context;

  bool has_plugin(const std::string& name) const { return std::ranges::count(plugins, name) > 0; }
};

// This base class is the machine that it runs on.
class Machine {
 public:
  explicit Machine(Progress& progress) : progress_(progress) {}
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  virtual ~Machine() = default;

  virtual MachineFacts facts();
  // Refuses if it is not the one that the `platform` block names, or lacks the device.
  virtual void confirm(const Block& platform, Device device);
  virtual Target target_for(const Block& platform, Device device);

  Progress& progress() const { return progress_; }

 private:
  Progress& progress_;
};

// The connection to another machine is gone, so that trying something else there is of no use.
class MachineLost : public MachineError {
 public:
  using MachineError::MachineError;
};

}  // namespace headroom
