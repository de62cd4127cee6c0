#include "analysis/explain/slowdown.h"

#include "base/error.h"

namespace headroom {
namespace {

bool is_stand_in(const Record& record) { return record.model && record.model->stand_in; }

// A mean over several tests would hide one that got slower, or that is gone.
Text fault_of_tests(const Comparison& comparison, double limit, const std::string& than) {
  for (const Change& test : comparison.tests) {
    if (!(test.a_ms > 0.0)) continue;
    if (!test.b_ms) return fmt::format("undecided, since it lacks the test {}", test.name);
    const double ratio = *test.b_ms / *test.a_ms;
    if (const Text fault = Slowdown{ratio, ratio, ratio, limit}.fault(than + " in " + test.name))
      return fault;
  }
  return {};
}

}  // namespace

Text Slowdown::fault(const std::string& than) const {
  if (passes()) return {};
  if (ratio > 1 + limit && low > 1)
    return fmt::format("{:.1f}% slower than {}, with {:g}% allowed", 100 * (ratio - 1), than,
                       100 * limit);
  return fmt::format(
      "undecided: it may be up to {:.1f}% slower than {}, with {:g}% allowed. More repeats of "
      "both, or a quieter machine, would tell",
      100 * (high - 1), than, 100 * limit);
}

Slowdown slowdown_of(const Comparison& comparison, double limit) {
  const auto [low, high] = comparison.ratio_ci.value();
  return {comparison.ratio.value(), low, high, limit};
}

Text why_too_slow(const Record& a, const Record& b, const Comparison& comparison, double limit) {
  if (!comparison.ratio)
    throw InputError("{} has no time in common with the first, so --fail-if-slower cannot judge it",
                     comparison.name);
  Text fault = fault_of_tests(comparison, limit, a.name);
  if (!fault && is_stand_in(a) != is_stand_in(b))
    fault = "undecided, since only one of the two is a stand-in";
  if (!fault && comparison.in_doubt) fault = "undecided. " + comparison.reason;
  if (!fault) fault = slowdown_of(comparison, limit).fault(a.name);
  return fault ? fmt::format("{} is {}", comparison.name, *fault) : Text();
}

}  // namespace headroom
