#include <algorithm>

#include "analysis/logs/readers.h"
#include "base/stats/descriptive.h"
#include "measure/summary.h"

namespace headroom {
namespace {

// Thirty years, so that a clock's reading passes and no sum of nanoseconds overflows.
constexpr double max_ms = 1e12;

int64_t to_nanoseconds(double ms) { return std::llround(std::clamp(ms, 0.0, max_ms) * 1e6); }

}  // namespace

double need_ms(const Json& value, double factor) {
  const double ms = value.is_number() ? value.get<double>() * factor : -1;
  if (ms < 0 || ms > max_ms) throw BadRow("it has a time that is no number, or out of range");
  return ms;
}

void add_samples(const std::vector<double>& latencies_ms, const std::vector<double>& starts_ms,
                 Timing timing, Record& record) {
  if (latencies_ms.empty()) return;
  const bool has_starts = starts_ms.size() == latencies_ms.size();
  const double origin_ms = has_starts ? std::ranges::min(starts_ms) : 0;
  Latencies all{.count = std::ssize(latencies_ms)};
  double sum_ms = 0;
  double end_ms = 0;
  for (size_t i = 0; i < latencies_ms.size(); ++i) {
    const double start_ms = has_starts ? starts_ms[i] - origin_ms : sum_ms;
    all.kept.push_back({to_nanoseconds(start_ms), to_nanoseconds(latencies_ms[i])});
    sum_ms += latencies_ms[i];
    end_ms = std::max(end_ms, start_ms + latencies_ms[i]);
  }
  all.sum_ns = to_nanoseconds(sum_ms);
  all.min_ns = to_nanoseconds(std::ranges::min(latencies_ms));
  all.max_ns = to_nanoseconds(std::ranges::max(latencies_ms));
  all.duration_ns = std::max<int64_t>(to_nanoseconds(end_ms), 1);
  record.timing = summarize(std::move(timing), {&all});
  record.runs = {
      {.batch = record.timing->batch, .timing = record.timing, .samples = samples_to_keep(all, 0)}};
}

Stage stage_of(std::string name, const std::vector<double>& times_ms) {
  return {std::move(name),  std::ssize(times_ms),    mean(times_ms),
          median(times_ms), quantile(times_ms, 0.9), std::ranges::max(times_ms)};
}

}  // namespace headroom
