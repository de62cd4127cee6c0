// --fail-if-slower passes only on evidence that a slowdown is within its limit.
#pragma once

#include "record/record.h"

namespace headroom {

// Holds the ratio of a time to an earlier one, its 95% interval, and a limit such as 0.05.
struct Slowdown {
  double ratio = 1;
  double low = 1;
  double high = 1;
  double limit = 0;

  bool passes() const { return high <= 1 + limit; }
  // Returns whether the interval lies on one side of the limit, so that no more runs are needed.
  bool is_decided() const { return passes() || low > 1 + limit; }
  // Completes a sentence such as "B is ...", or is empty if it passes. `than` names the earlier
  // one.
  Text fault(const std::string& than) const;
};

// The comparison must have a ratio.
Slowdown slowdown_of(const Comparison& comparison, double limit);

// Returns why `b` fails the gate against `a`, or nothing if it passes.
Text why_too_slow(const Record& a, const Record& b, const Comparison& comparison, double limit);

}  // namespace headroom
