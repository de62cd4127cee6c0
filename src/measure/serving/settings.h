// Declares the `server` block of a scenario.
#pragma once

#include "base/block.h"

namespace headroom {

// The key is no parameter, since parameters are stored in Records.
inline constexpr const char* api_key_variable = "HEADROOM_API_KEY";

const Registry<BlockType>& server_types();

}  // namespace headroom
