#pragma once

#include "record/optimization.h"
#include "record/quality.h"

namespace headroom {

// B's answers against A's, on the samples that both were scored on. Empty if there are none.
std::optional<PairedAnswers> pair_answers(const Quality& a, const Quality& b);

}  // namespace headroom
