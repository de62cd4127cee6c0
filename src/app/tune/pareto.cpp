#include "app/tune/pareto.h"

#include <cmath>

namespace headroom {
namespace {

bool takes_part(const Candidate& one) {
  return one.status != "failed" && one.p50_ms && (one.quality || one.cosine);
}

// Rounding in FP32 is no loss of quality.
Number quality_of(const Candidate& one) {
  return one.quality ? merit(*one.quality) : std::round(*one.cosine * 1e4);
}

bool beats(const Candidate& a, const Candidate& b) {
  bool is_better = false;
  for (const auto& [lower, higher] : {std::pair(a.p50_ms, b.p50_ms),
                                      {b.samples_per_s, a.samples_per_s},
                                      {quality_of(b), quality_of(a)},
                                      {a.energy_per_sample_j, b.energy_per_sample_j}}) {
    if (!lower || !higher) continue;
    if (*lower > *higher) return false;
    is_better |= *lower < *higher;
  }
  return is_better;
}

}  // namespace

void mark_front(std::vector<Candidate>& candidates) {
  for (Candidate& one : candidates) {
    // A brief timing that was lucky does not push a finalist off.
    one.on_front =
        takes_part(one) && std::ranges::none_of(candidates, [&](const Candidate& other) {
          return takes_part(other) && (other.runs > 0 || one.runs == 0) && beats(other, one);
        });
  }
}

}  // namespace headroom
