// Whether an optimized model still gives the original's outputs and answers.
#pragma once

#include "measure/evaluation.h"

namespace headroom {

Fidelity compare_outputs(const Evaluation& original, const Evaluation& optimized);

// Sets the change in the task's score, if both Records have the same kind on as many samples.
void compare_scores(const Record& original, const Record& optimized, Fidelity& fidelity);

}  // namespace headroom
