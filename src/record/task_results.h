// The sections of a Record that a task fills. Tasks include this, and never the whole Record.
#pragma once

#include "record/language.h"
#include "record/model_info.h"
#include "record/outputs.h"
#include "record/quality.h"
#include "record/runtime_info.h"

namespace headroom {

struct TaskResults {
  std::optional<OutputCheck> output_check;
  std::optional<Outputs> outputs;
  std::optional<Quality> quality;
  std::optional<RuntimeInfo> runtime;
  std::optional<ModelInfo> model;
  std::vector<LlmResult> llm;
  std::optional<LanguageModel> language_model;
};

}  // namespace headroom
