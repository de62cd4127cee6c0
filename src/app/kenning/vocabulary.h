// This folder translates Kenning's scenarios and flows into Headroom's own blocks while a file is
// read, so that no other code needs its names. This header gives access to vocabulary.yml.
#pragma once

#include "base/document.h"
#include "record/values.h"

namespace headroom::kenning {

// Returns the entry of vocabulary.yml with this key.
const Node& vocabulary(const char* key);

// Returns the last part of a type's name, which Kenning writes as a dotted path to a class.
std::string short_type(const Node& type);

// Throws a MachineError if the scenario has a protocol, or another block that Headroom lacks.
void refuse_unsupported_blocks(const Node& scenario);
// Throws a MachineError if Kenning has this type and Headroom does not. Any other name passes.
void refuse_unsupported_type(const std::string& kind, const Node& type);

// Returns whether the scenario asks for Kenning's server, whose place --target takes.
bool has_network_protocol(const Node& scenario);

// Returns the Record's key for one of Kenning's metrics, or nothing for any other name.
Text record_key_of(const std::string& metric);

}  // namespace headroom::kenning
