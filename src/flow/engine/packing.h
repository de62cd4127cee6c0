// Results as they pass between the processes of one build.
#pragma once

#include "flow/nodes/node_stats.h"

namespace headroom::flow {

Json pack(const Legend& legend);
Legend unpack_legend(const Json& json);

// Without its legend. Its depth is large, and goes beside the message.
Json pack(const Result& result);
std::string_view bytes_of_depth(const Result& result);
Result unpack_result(const Json& json, std::string_view depth = {});

Json pack(const StageTimes& times);
StageTimes unpack_times(const Json& json);

}  // namespace headroom::flow
