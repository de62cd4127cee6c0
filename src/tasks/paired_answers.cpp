#include "tasks/paired_answers.h"

#include "base/stats/intervals.h"

namespace headroom {
namespace {

// The change's interval resamples the pairs, so what is hard for both models does not widen it.
std::optional<PairedAnswers> pair_errors(const SampleErrors& before, const SampleErrors& after) {
  // Fewer pairs give too few different resamples.
  constexpr size_t least_for_interval = 10;
  for (const SampleErrors* all : {&before, &after}) {
    if (all->errors.size() != all->sample.size() || all->length.size() != all->sample.size())
      return {};
  }
  std::multimap<std::string_view, size_t> places;
  for (size_t i = 0; i < before.sample.size(); ++i) places.emplace(before.sample[i], i);
  std::vector<int64_t> changes;
  std::vector<int64_t> lengths;
  for (size_t i = 0; i < after.sample.size(); ++i) {
    const auto place = places.lower_bound(after.sample[i]);
    if (place == places.end() || place->first != after.sample[i]) continue;
    // Then the references were normalized in another way, or are of another dataset.
    if (before.length[place->second] != after.length[i]) return {};
    changes.push_back(after.errors[i] - before.errors[place->second]);
    lengths.push_back(after.length[i]);
    places.erase(place);
  }
  if (any_of(lengths, [](int64_t length) { return length < 0; }) || sum_of(lengths) == 0) return {};
  const Estimate change = ratio_estimate(changes, lengths);
  PairedAnswers paired{.error_change = change.value};
  if (changes.size() >= least_for_interval) paired.error_change_ci = {change.low, change.high};
  return paired;
}

}  // namespace

std::optional<PairedAnswers> pair_answers(const Quality& a, const Quality& b) {
  if (!a.sample_errors.sample.empty()) return pair_errors(a.sample_errors, b.sample_errors);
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
