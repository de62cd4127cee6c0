// These functions apply the parameters that vocabulary.yml adds to Headroom's types. `kind` is the
// key of a block in a scenario, or "nodes".
#pragma once

#include <map>

#include "base/block.h"
#include "base/text.h"

namespace headroom::kenning {

// Returns the type's own parameters, followed by those that only Kenning's files give it.
ParameterSpecs written_parameters(const std::string& kind, const BlockType& type);

// Reads a block whose `given` parameters may be Kenning's too. The result declares only the type's
// own. Ignored parameters are noted, refused ones throw a MachineError, and aliases for the same
// block are applied.
Block read_block(const std::string& kind, const BlockType& type, const Node& given, Texts& notes);

// A block that `read_block` has returned, and the parameters that it was read from.
struct ReadBlock {
  Block* block = nullptr;
  Node given;
};

// Applies the aliases by which one block sets another's parameter, as a dataset sets the batch
// size. `blocks` holds a scenario's by kind. It returns the parameters that aliases have named,
// each as KIND.NAME.
Texts apply_aliases_between(const std::map<std::string, ReadBlock>& blocks, Texts& notes);

}  // namespace headroom::kenning
