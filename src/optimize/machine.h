// Tells what must be known of the machine that measures, before anything runs there.
#pragma once

#include "base/block.h"
#include "base/progress.h"
#include "hardware/software/accelerator.h"
#include "optimize/target.h"

namespace headroom {

struct MachineFacts {
  int core_count = 1;
  // These are the runtimes' plug-ins that the machine has or can compile.
  Texts plugins;
  std::string host_name;
  Context context;

  bool has_plugin(const std::string& name) const { return contains(plugins, name); }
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
  // The machine is asked once.
  const Accelerator& accelerator();

  Progress& progress() const { return progress_; }

 protected:
  virtual Accelerator ask_accelerator() { return find_accelerator(); }

 private:
  Progress& progress_;
  std::optional<Accelerator> accelerator_;
};

// Returns this machine. For a target, which a check does not reach, it returns one with no GPU.
std::unique_ptr<Machine> machine_to_check(bool is_remote, Progress& progress);

// The connection to another machine is gone, so that trying something else there is of no use.
class MachineLost : public MachineError {
 public:
  using MachineError::MachineError;
};

// Another machine answers in these forms.
void to_json(Json& json, const Device& value);
void from_json(const Json& json, Device& value);
void to_json(Json& json, const Target& value);
void from_json(const Json& json, Target& value);
void to_json(Json& json, const MachineFacts& value);
void from_json(const Json& json, MachineFacts& value);
void to_json(Json& json, const Accelerator& value);
void from_json(const Json& json, Accelerator& value);

}  // namespace headroom
