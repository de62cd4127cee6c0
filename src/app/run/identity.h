// Hashes what a result depends on. An interrupted suite or search takes a result over only if none
// of it has changed.
#pragma once

#include "app/scenario/scenario.h"
#include "record/record.h"

namespace headroom {

// This holds the stamp of each local file that the scenario reads.
using InputStamps = std::map<std::string, std::string>;
InputStamps stamp_inputs(const Scenario& scenario);

// Returns a hash of this build, of the scenario's parameters and of those stamps.
std::string identity_of(const Scenario& scenario, const InputStamps& inputs);

// Returns the libraries that measured a Record, and the files that its Python model read.
Texts software_of(const Record& record);

// Returns a hash of those files as this machine has them now, of the variables that choose among
// libraries and GPUs, and of which clocks are pinned.
std::string stamp_environment(const Texts& software);

}  // namespace headroom
