#pragma once

#include <memory>

#include "base/error.h"
#include "base/progress.h"
#include "base/tensor.h"
#include "hardware/probe/probe_process.h"
#include "record/probe.h"

namespace headroom {

// Asks the probe plug-in for measurements, and notes in the Probe which could not be had.
class ProbeClient {
 public:
  ProbeClient(Device device, Probe& probe, Progress& progress);

  // Returns nothing if the measurement failed or its result was wrong. `failure` then says why.
  std::optional<Json> attempt(const std::string& name, const Json& request);
  // Does the same, and also lists a failure as skipped.
  std::optional<Json> measure(const std::string& name, const Json& request);
  // The next measurement gets a process in which no library has run.
  void restart_process() { process_.reset(); }
  const std::string& failure() const { return failure_; }
  void note_wrong(const std::string& name, const std::string& reason);

  double free_bytes() const { return device_.at("free_bytes"); }
  double cache_bytes() const { return device_.at("cache_bytes"); }
  double max_clock_mhz() const { return device_.at("max_clock_mhz"); }

 private:
  int index_;
  Probe& probe_;
  Progress& progress_;
  std::unique_ptr<ProbeProcess> process_;
  std::string failure_;
  Json device_;
};

// A figure above what the hardware can do means that the measurement or the platform's definition
// is wrong, and must not become a Record.
class ImpossibleResult : public Error {
 public:
  ImpossibleResult(const std::string& name, double measured, double limit, std::string_view unit)
      : Error(ExitCode::machine_cannot,
              fmt::format("{} measured {:.4g} {}, above the physical peak of {:.4g}: the "
                          "measurement or the platform's definition is wrong",
                          name, measured, unit, limit)) {}
};

}  // namespace headroom
