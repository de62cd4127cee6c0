// The sections of a Record that a task fills. Tasks include this, and never the whole Record.
#pragma once

#include "record/outputs.h"
#include "record/quality.h"

namespace headroom {

struct TaskResults {
  std::optional<OutputCheck> output_check;
  std::optional<Outputs> outputs;
  std::optional<Quality> quality;
};

}  // namespace headroom
