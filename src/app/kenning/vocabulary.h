// This folder translates Kenning's scenarios and flows into Headroom's own blocks while a file is
// read, so that no other code needs its names. This header gives access to vocabulary.yml.
#pragma once

#include <map>

#include "base/block.h"
#include "base/text.h"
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

// The functions below apply the parameters that vocabulary.yml adds to Headroom's types. `kind` is
// the key of a block in a scenario, or "nodes".

// Returns the type's own parameters, followed by those that only Kenning's files give it.
ParameterSpecs written_parameters(const std::string& kind, const BlockType& type);

// Reads a block whose `given` parameters may be Kenning's too. The result declares only the type's
// own. Ignored parameters are noted, refused ones throw a MachineError, and aliases for the same
// block are applied.
Block read_block(const std::string& kind, const BlockType& type, const Node& given, Texts& notes);

// A block that `read_block` has returned, and the parameters that it was read from.
struct ReadBlock {
  const BlockType* type = nullptr;
  Block* block = nullptr;
  Node given;
};

// Applies the aliases by which one block sets another's parameter, as a dataset sets the batch
// size. `blocks` holds a scenario's by kind. It returns the parameters that aliases have named,
// each as KIND.NAME.
Texts apply_aliases_between(const std::map<std::string, ReadBlock>& blocks, Texts& notes);

}  // namespace headroom::kenning
