#include "measure/work_tally.h"

#include "base/clock.h"
#include "base/stats/descriptive.h"
#include "base/stats/intervals.h"

namespace headroom {

std::optional<WorkRate> WorkTally::rate(const std::string& unit) const {
  if (entries_.empty()) return {};
  WorkRate rate{unit};
  std::vector<double> waits_ms;
  for (const auto& [place, entry] : entries_) {
    rate.sample_count += entry.sample_count;
    rate.amount += entry.amount;
    rate.duration_s += to_seconds(entry.duration_ns);
    if (!entry.first_part) continue;
    rate.first_part = entry.first_part;
    waits_ms.push_back(to_ms(entry.first_part_ns));
  }
  if (waits_ms.empty()) return rate;
  rate.first_part_mean_ms = mean(waits_ms);
  const Series waits(std::move(waits_ms));
  if (const auto p50 = waits.quantile(0.5)) rate.first_part_p50_ms = p50->value;
  if (const auto p90 = waits.quantile(0.9)) rate.first_part_p90_ms = p90->value;
  return rate;
}

std::optional<WorkRate> combine_work(const std::vector<std::optional<WorkRate>>& rates) {
  if (!rates.at(0)) return {};
  WorkRate all = *rates[0];
  const auto mean_of = [&](auto field) {
    std::vector<double> values;
    for (const auto& rate : rates) {
      if (!rate || rate->sample_count != all.sample_count) continue;
      if (const Number value = *rate.*field) values.push_back(*value);
    }
    return values.empty() ? Number() : mean(values);
  };
  all.amount = mean_of(&WorkRate::amount).value();
  all.duration_s = mean_of(&WorkRate::duration_s).value();
  for (const auto field : {&WorkRate::energy_per_unit_j, &WorkRate::first_part_p50_ms,
                           &WorkRate::first_part_p90_ms, &WorkRate::first_part_mean_ms})
    all.*field = mean_of(field);
  return all;
}

}  // namespace headroom
