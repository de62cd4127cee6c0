#include "tasks/paired_answers.h"

#include "base/stats/intervals.h"

namespace headroom {

std::optional<PairedAnswers> pair_answers(const Quality& a, const Quality& b) {
  const auto is_whole = [](const Predictions& all) {
    return all.truth.size() == all.sample.size() && all.predicted.size() == all.sample.size();
  };
  const Predictions& before = a.predictions;
  const Predictions& after = b.predictions;
  if (!is_whole(before) || !is_whole(after)) return {};
  std::map<std::string_view, size_t> places;
  for (size_t i = 0; i < before.sample.size(); ++i) places.emplace(before.sample[i], i);

  int64_t count = 0;
  int64_t agreeing = 0;
  int64_t gained = 0;
  int64_t lost = 0;
  for (size_t i = 0; i < after.sample.size(); ++i) {
    const auto* place = find_value(places, after.sample[i]);
    if (place == nullptr) continue;
    // Then the models number their classes differently, or the names are of another dataset.
    if (before.truth[*place] != after.truth[i]) return {};
    const int64_t was = before.predicted[*place];
    const int64_t is = after.predicted[i];
    ++count;
    agreeing += static_cast<int>(was == is);
    gained += static_cast<int>(was != is && is == after.truth[i]);
    lost += static_cast<int>(was != is && was == after.truth[i]);
  }
  if (count == 0) return {};
  const Estimate change = paired_change_estimate(gained, lost, count);
  return PairedAnswers{count, agreeing, static_cast<double>(agreeing) / static_cast<double>(count),
                       change.value, std::array{change.low, change.high}};
}

}  // namespace headroom
