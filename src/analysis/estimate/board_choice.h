// Holds the predictions for many boards to a user's limits.
#pragma once

#include "record/record.h"

namespace headroom {

// Refuses a limit on anything that is not predicted.
void check_predictable(const Texts& limits, bool is_language_model);

// Says of each estimate whether it meets the limits and fits in memory, and puts the smallest board
// first. A limit of the Record is met if some row surely meets them all.
void choose_boards(const Texts& limits, Record& record);

}  // namespace headroom
