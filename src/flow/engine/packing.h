// Results as they pass between the processes of one build.
#pragma once

#include "flow/nodes/tally.h"

namespace headroom::flow {

Json pack(const Legend& legend);
Legend unpack_legend(const Json& json);

// Without its legend. Its depth is large, and goes beside the message.
Json pack(const Result& result);
std::string_view bytes_of_depth(const Result& result);
Result unpack_result(const Json& json, std::string_view depth = {});

Json pack(const Effort& effort);
Effort unpack_effort(const Json& json);

}  // namespace headroom::flow
