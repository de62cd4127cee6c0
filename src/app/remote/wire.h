// Host and agent send each other these types as JSON. Both are of one build, so none of it is a
// format.
#pragma once

#include "app/remote/testbed.h"
#include "base/json_fields.h"

namespace headroom {

HEADROOM_JSON(ProbeRequest)
HEADROOM_JSON(ProgramJob)
HEADROOM_JSON(DeviceChoice)
HEADROOM_JSON(PruneRequest)
HEADROOM_JSON(TrialLength)
// Reading one refuses a type of block whose plug-in this machine lacks.
HEADROOM_JSON(Scenario)
HEADROOM_JSON(Variant)

namespace flow {
HEADROOM_JSON(FlowFile)
}  // namespace flow

}  // namespace headroom
