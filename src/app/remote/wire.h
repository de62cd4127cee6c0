// Host and agent send each other these types as JSON. Both are of one build, so none of it is a
// format.
#pragma once

#include "app/flow/flow_file.h"
#include "app/remote/testbed.h"
#include "app/run/run.h"
#include "app/tune/trials.h"
#include "hardware/probe/probe.h"
#include "hardware/software/accelerator.h"
#include "measure/program.h"
#include "optimize/machine.h"

namespace headroom {

void to_json(Json& json, const ProbeRequest& value);
void from_json(const Json& json, ProbeRequest& value);
void to_json(Json& json, const ProgramJob& value);
void from_json(const Json& json, ProgramJob& value);
void to_json(Json& json, const DeviceChoice& value);
void from_json(const Json& json, DeviceChoice& value);
void to_json(Json& json, const PruneRequest& value);
void from_json(const Json& json, PruneRequest& value);
void to_json(Json& json, const TrialLength& value);
void from_json(const Json& json, TrialLength& value);
// Reading one refuses a type of block whose plug-in this machine lacks.
void to_json(Json& json, const Scenario& value);
void from_json(const Json& json, Scenario& value);
void to_json(Json& json, const Variant& value);
void from_json(const Json& json, Variant& value);

namespace flow {
void to_json(Json& json, const FlowFile& value);
void from_json(const Json& json, FlowFile& value);
}  // namespace flow

}  // namespace headroom
