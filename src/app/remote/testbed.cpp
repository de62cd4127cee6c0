#include "app/remote/testbed.h"

#include <unistd.h>

#include "app/flow/run.h"
#include "app/remote/remote_testbed.h"
#include "app/run/identity.h"
#include "app/run/server_run.h"
#include "measure/device_lock.h"

namespace headroom {

Outcome Testbed::run(const Scenario& scenario) {
  if (scenario.server)
    return run_server(scenario, read_server_inputs(scenario, progress()), command_, progress());
  // The worker writes these, and has no way to speak to the user.
  for (const char* name : {"predictions", "render"}) {
    const Text path = scenario.benchmark.parameters.find<std::string>(name);
    if (path && (fs::is_regular_file(*path) || !entries_of(*path).empty()))
      progress().note(fmt::format(
          "{} exists. An earlier file that differs is kept, with a number in its name.", *path));
  }
  return run_scenario(scenario, command_, progress());
}

Outcome Testbed::optimize(const Scenario& scenario) {
  return optimize_scenario(scenario, command_, progress());
}

Outcome Testbed::probe(const ProbeRequest& request, const DeviceChoice& choice) {
  Outcome outcome =
      probe_machine(request, choice.device, Catalog(choice.platform_files), progress());
  outcome.record.context.value().command = command_;
  return outcome;
}

Outcome Testbed::time(const ProgramJob& job, const std::string& name, const DeviceChoice& choice) {
  Outcome outcome =
      time_program(job, name, choice.device, Catalog(choice.platform_files), progress());
  outcome.record.context.value().command = command_;
  return outcome;
}

Outcome Testbed::run_flow(flow::FlowFile file, bool compares_isolations,
                          const RecordListener& so_far) {
  return flow::run_flow(std::move(file), compares_isolations, command_, progress(), so_far);
}

std::unique_ptr<Trials> Testbed::trials() {
  return std::make_unique<LocalTrials>(command_, progress());
}

std::string Testbed::stamp_software(const Record& record) {
  return stamp_environment(software_of(record));
}

Record Testbed::cache(const std::optional<PruneRequest>& request) {
  return {.kind = "cache", .cache = request ? prune_cache(*request) : list_cache()};
}

void Testbed::set_power_mode(const Text& mode) {
  if (!mode && !power_lock_ && !PowerSwitch::is_pending()) return;
  if (!power_lock_) {
    power_lock_.emplace(
        lock_file("power"), FileLock::Kind::exclusive, fmt::format("process {}", getpid()),
        [&](const std::string& holder) {
          progress().note(fmt::format("Waiting for {}, which sweeps the power modes", holder));
        });
  }
  // Not under someone else's measurement, unless Ctrl-C leaves no time to wait.
  std::optional<DeviceLock> lock;
  try {
    lock.emplace(nullptr, "a change of power mode", progress());
  } catch (const Error&) {
    if (mode) throw;
  }
  if (mode) return power_.set(*mode);
  power_.restore();
  power_lock_.reset();
}

std::unique_ptr<Testbed> make_testbed(const Address& address, const Texts& command,
                                      Progress& progress) {
  address.check();
  if (address.is_remote()) return std::make_unique<RemoteTestbed>(address, command, progress);
  return std::make_unique<Testbed>(command, progress);
}

}  // namespace headroom
