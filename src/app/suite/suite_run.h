// Measures a suite's cells, each machine's one after another and the machines side by side.
#pragma once

#include "app/suite/baseline.h"

namespace headroom {

// Cells are kept below `folder`, from where an interrupted run resumes. If it is empty, nothing is
// kept.
Outcome run_suite(const Suite& suite, const fs::path& folder,
                  const std::optional<Baseline>& baseline, const Texts& command,
                  Progress& progress);

}  // namespace headroom
