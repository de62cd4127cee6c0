// A kind of block is a key of a scenario, with the types that a file may name there.
#pragma once

#include "base/block.h"

namespace headroom {

struct BlockKind {
  std::string key;
  std::string summary;
  std::vector<const BlockType*> types;
  // A block that names no type has this one. If it is empty, the block must name one.
  std::string default_type;

  // Returns the type with this name, or null.
  const BlockType* find(const std::string& name) const;
  // Returns all that a file may give the type: its own parameters, and those that are translated
  // when the file is read.
  ParameterSpecs parameters_of(const BlockType& type) const;
};

// Returns a scenario's kinds of block, in the order in which they are listed.
const std::vector<BlockKind>& block_kinds();
// The key must be that of one of `block_kinds`.
const BlockKind& block_kind(const std::string& key);
// Returns the kind that a flow's nodes are of.
const BlockKind& node_kind();

// Returns a JSON Schema that editors can check a scenario against.
Json scenario_schema();

}  // namespace headroom
