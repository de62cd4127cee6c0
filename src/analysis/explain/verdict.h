// Whether B is faster than A, allowing for the noise between runs. docs/internals/method.md gives
// the method.
#pragma once

#include "record/record.h"

namespace headroom {

inline constexpr double usual_margin = 0.05;

struct CompareOptions {
  // A difference of up to this share counts as the same. By default the usual one, or twice that if
  // a side has a single run, which could never show that much.
  Number margin;
  // The runs took turns, so that the nth of each met the same conditions.
  bool interleaved = false;
};

// Fills in the verdict, its basis and its reason, the ratio and its interval. For profiles, the
// changes must be there already.
void judge(const Record& a, const Record& b, const CompareOptions& options, Comparison& comparison);

// Returns the verdict on the times of interleaved runs.
Comparison judge_pairs(std::vector<double> a_ms, std::vector<double> b_ms, double margin);

}  // namespace headroom
