// The kinds of block that a scenario has, and the types of each.
#pragma once

#include "base/block.h"

namespace headroom {

struct BlockKind {
  std::string key;
  std::string summary;
  std::vector<const BlockType*> types;
  // The type of a block that names none. If empty, it must name one.
  std::string default_type;
};

const std::vector<BlockKind>& block_kinds();
const BlockKind& block_kind(const std::string& key);

// Kenning's top-level keys and types that Headroom knows of and does not have.
std::vector<std::string> unsupported_keys();
bool is_unsupported_type(const std::string& name);

Json scenario_schema();

}  // namespace headroom
