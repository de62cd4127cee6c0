// Fills in what a suite's tables say of one row.
#pragma once

#include "base/error.h"
#include "record/record.h"

namespace headroom {

// Two processes that do the same work differ by this share or less, 19 times in 20.
inline constexpr double single_run_noise = 0.04;

// Gives the row the Record's figures, and the status `done`, `missed` or `invalid`.
void take_record(const Record& record, SuiteRow& row);
// Gives the row the status `skipped` if the model cannot be had or cannot run on this machine at
// all, and else `failed`.
void take_failure(const Error& error, SuiteRow& row);

}  // namespace headroom
