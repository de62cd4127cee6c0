// Tells how much quality an optimized model lost, with the 95% interval that pairing its samples
// with the original's gives. docs/guides/quality-budget.md defines the drop.
#pragma once

#include <span>

#include "record/optimization.h"
#include "record/quality.h"

namespace headroom {

// Both are of the same samples. It returns nothing if the original has no quality to lose.
std::optional<QualityDrop> drop_in_score(const Quality& original, const Quality& optimized,
                                         const PairedAnswers& paired);

// These two need no labels, and leave the drop unknown if there is nothing to go by.
QualityDrop drop_in_answers(int64_t changed_count, int64_t count);
// Each value is 1 for a sample whose answer is just the original's.
QualityDrop drop_in_likeness(std::span<const double> likenesses);

}  // namespace headroom
