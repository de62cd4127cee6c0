#pragma once

#include "base/block.h"

namespace headroom {

// Returns the `benchmark` block, which says how to measure. Each parameter is also a flag of `run`.
const Registry<BlockType>& benchmark_types();

}  // namespace headroom
