// Everything that a scenario names is a block: a type, and values for the type's parameters.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/parameters.h"

namespace headroom {

struct BlockType {
  std::string name;
  std::string summary;
  ParameterSpecs parameters;
};

struct Block {
  std::string type;
  Parameters parameters;
};

// Returns a block with every parameter at its default.
inline Block default_block(const BlockType& type) {
  return {type.name, read_parameters(type.parameters, {}, type.name)};
}

// The types of one kind of block. `Entry` derives from BlockType and adds how to make one.
template <typename Entry>
using Registry = std::vector<Entry>;

// For a block that has already been checked against the registry.
template <typename Entry>
const Entry& type_of(const Registry<Entry>& registry, const Block& block) {
  const auto found = std::ranges::find(registry, block.type, &BlockType::name);
  ensure(found != registry.end(), "a known block type");
  return *found;
}

}  // namespace headroom
