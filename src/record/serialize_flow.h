#pragma once

#include "base/json.h"
#include "record/flow.h"

namespace headroom {

void to_json(Json& json, const NodeModel& value);
void from_json(const Json& json, NodeModel& value);
void to_json(Json& json, const FlowNode& value);
void from_json(const Json& json, FlowNode& value);
void to_json(Json& json, const Flow& value);
void from_json(const Json& json, Flow& value);

}  // namespace headroom
