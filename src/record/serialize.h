// JSON for the Record and for the sections that travel alone. It includes none of them, so a caller
// depends only on the sections that it includes itself.
#pragma once

#include "base/files.h"
#include "base/json_fields.h"

namespace headroom {

HEADROOM_JSON(Record)
HEADROOM_JSON(Context)
HEADROOM_JSON(ModelInfo)
HEADROOM_JSON(RuntimeInfo)
HEADROOM_JSON(PipelineTiming)
HEADROOM_JSON(Speech)
HEADROOM_JSON(Metric)
HEADROOM_JSON(Quality)
HEADROOM_JSON(Outputs)
HEADROOM_JSON(Probe)
HEADROOM_JSON(Ceiling)
HEADROOM_JSON(DeviceState)
HEADROOM_JSON(Activity)
HEADROOM_JSON(Layer)
HEADROOM_JSON(Profile)
HEADROOM_JSON(ShapeChanges)
HEADROOM_JSON(Program)
HEADROOM_JSON(Import)
HEADROOM_JSON(ProfiledGemm)
HEADROOM_JSON(LlmResult)
HEADROOM_JSON(Request)
HEADROOM_JSON(Tegrastats)
HEADROOM_JSON(ModelWork)
HEADROOM_JSON(Roofline)
HEADROOM_JSON(Side)
HEADROOM_JSON(Comparison)
HEADROOM_JSON(PairedAnswers)
HEADROOM_JSON(Fidelity)
HEADROOM_JSON(OptimizationStep)
HEADROOM_JSON(Candidate)
HEADROOM_JSON(Search)
HEADROOM_JSON(LanguageModel)
HEADROOM_JSON(SuiteRow)
HEADROOM_JSON(NodeModel)
HEADROOM_JSON(FlowNode)
HEADROOM_JSON(Flow)

// Returns the Record as result.json holds it.
std::string record_text(const Record& record);
// Throws an InputError, which names `origin`, if the JSON is no Record that this version can read.
Record read_record(const Json& json, const std::string& origin);
Record load_record(const fs::path& path);

}  // namespace headroom
