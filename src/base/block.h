// Everything that a scenario names is a block: a type, and values for the type's parameters.
#pragma once

#include <algorithm>
#include <memory>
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
  // On a target, this is what preparing the block came to on the host: the type that it became, and
  // the values that changed. It is null anywhere else.
  std::shared_ptr<const Block> prepared_on_host = {};
};

// Returns a block with every parameter at its default.
inline Block default_block(const BlockType& type) {
  return {type.name, read_parameters(type.parameters, {}, type.name)};
}

// Returns a block of the type, with the values of those of the parameters that it declares.
inline Block block_with(const BlockType& type, const Parameters& parameters) {
  return {type.name, with_defaults_of(type.parameters, parameters)};
}

// A registry holds the types of one kind of block. `Entry` derives from BlockType, and adds how to
// make one.
template <typename Entry>
using Registry = std::vector<Entry>;

// Returns the block's type, which must be in the registry.
template <typename Entry>
const Entry& type_of(const Registry<Entry>& registry, const Block& block) {
  const auto* found = find_in(registry, block.type, &BlockType::name);
  ensure(found != nullptr, "a known block type");
  return *found;
}

}  // namespace headroom
