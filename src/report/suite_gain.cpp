#include "report/suite_gain.h"

#include "analysis/explain/compare.h"

namespace headroom {

std::optional<Gain> gain_of(const SuiteRow& row, const std::vector<SuiteRow>& rows) {
  const SuiteRow* reference = find_where(rows, [&](const SuiteRow& one) {
    return one.name == row.reference && one.group == row.group && place_of(one) == place_of(row);
  });
  if (reference == nullptr || !was_measured(row) || !was_measured(*reference)) return {};
  const auto ratio = [](Number above, Number below) {
    return above && below > 0.0 ? *above / *below : Number();
  };
  Gain gain{.graph_speedup = ratio(reference->p50_ms, row.p50_ms),
            .energy_ratio = ratio(row.energy_j, reference->energy_j),
            .rss_ratio = ratio(row.peak_rss_mb, reference->peak_rss_mb),
            .gpu_memory_ratio = ratio(row.peak_gpu_mb, reference->peak_gpu_mb)};
  if (row.pipeline && reference->pipeline)
    gain.pipeline_speedup = latency_ratio(*reference->pipeline, *row.pipeline);
  if (row.quality && reference->quality && are_comparable(*row.quality, *reference->quality))
    gain.reference_quality = reference->quality->value;
  return gain;
}

}  // namespace headroom
