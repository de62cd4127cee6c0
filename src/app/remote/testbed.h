// Commands do their work on a Testbed, which is this machine or a target.
#pragma once

#include "app/flow/flow_file.h"
#include "app/remote/address.h"
#include "app/run/device.h"
#include "app/tune/trials.h"
#include "base/file_lock.h"
#include "base/resource/eviction.h"
#include "hardware/platform/power_switch.h"
#include "optimize/machine.h"

namespace headroom {

// This names the device and the definitions of platforms that a probe or a program is to use.
struct DeviceChoice {
  std::optional<Device> device;
  std::vector<fs::path> platform_files;
};

// This base class does the work on the machine that it runs on.
class Testbed : public Machine {
 public:
  // `command` is the user's, for the Records.
  Testbed(Texts command, Progress& progress) : Machine(progress), command_(std::move(command)) {}

  virtual Outcome run(const Scenario& scenario);
  virtual Outcome optimize(const Scenario& scenario);
  virtual Outcome probe(const ProbeRequest& request, const DeviceChoice& choice);
  virtual Outcome time(const ProgramJob& job, const std::string& name, const DeviceChoice& choice);
  // `so_far` is shown a partial Record every few seconds.
  virtual Outcome run_flow(flow::FlowFile file, bool compares_isolations,
                           const RecordListener& so_far);
  virtual std::unique_ptr<Trials> trials();
  // Returns a hash that changes with that machine's copy of the software that made the Record.
  virtual std::string stamp_software(const Record& record);
  // Lists the cache, after it has pruned it if there is a request.
  virtual Record cache(const std::optional<PruneRequest>& request);
  // Sets and verifies the power mode. With no mode, it restores the first one, as the destructor
  // does.
  virtual void set_power_mode(const Text& mode);

  virtual bool is_remote() const { return false; }
  const Texts& command() const { return command_; }

 private:
  Texts command_;
  // Without this lock, two processes that took turns would each restore the other's mode.
  std::optional<FileLock> power_lock_;
  PowerSwitch power_;
};

// Returns the testbed at this address. A remote one connects when it is first needed, and again
// after a loss.
std::unique_ptr<Testbed> make_testbed(const Address& address, const Texts& command,
                                      Progress& progress);

// The agent is this program on a target. It answers its host on standard input and output.
inline constexpr const char* agent_argument = "--agent";

// Serves the host until it hangs up or has been silent for `patience_s`, and leaves nothing
// running.
[[noreturn]] void run_agent(double patience_s);

}  // namespace headroom
