// Frames and results pass between the processes of one build in these forms.
#pragma once

#include "base/json_fields.h"
#include "flow/nodes/node_stats.h"

namespace headroom {

HEADROOM_JSON(Legend)

namespace flow {

HEADROOM_JSON(StageTimes)

Json pack(const Values& values);
Values unpack_values(const Json& json);

// This leaves out the legend, and the depth, which is large and goes beside the message.
Json pack(const Result& result);
std::string_view bytes_of_depth(const Result& result);
Result unpack_result(const Json& json, std::string_view depth);

// The sample's truth, if it has one, is unpacked as `truth`, which must have no depth.
Json pack(const Sample& sample, const Truth& truth);
Sample unpack_sample(const Json& json);

}  // namespace flow
}  // namespace headroom
