// Wires the probe, the doctor and users' programs to this machine.
#pragma once

#include "app/run/run.h"
#include "hardware/platform/system_files.h"
#include "hardware/probe/probe.h"
#include "measure/program.h"

namespace headroom {

// With no `device` it probes the first GPU, or else the CPU. With one, not getting it is an error.
Outcome probe_machine(const ProbeRequest& request, std::optional<Device> device,
                      const Catalog& catalog, Progress& progress);

// With no `device` it watches the first GPU, if there is one.
Outcome time_program(const ProgramJob& job, const std::string& name, std::optional<Device> device,
                     const Catalog& catalog, Progress& progress);

// If `files` are another machine's, no driver is asked.
Record examine_machine(const SystemFiles& files, Device gpu, const Catalog& catalog);

}  // namespace headroom
