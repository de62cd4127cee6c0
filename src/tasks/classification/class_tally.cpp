#include "tasks/classification/class_tally.h"

#include "base/stats/intervals.h"

namespace headroom {
namespace {

Number ratio(int64_t part, int64_t whole) {
  return whole > 0 ? Number(static_cast<double>(part) / static_cast<double>(whole)) : Number();
}

}  // namespace

void ClassTally::add(int64_t truth, int64_t predicted, bool in_top5) {
  ++cells_[{truth, predicted}];
  if (in_top5) ++top5_hits_;
}

void ClassTally::write(const std::vector<std::string>& class_names, Quality& quality) const {
  struct Totals {
    int64_t hits = 0;
    int64_t truths = 0;
    int64_t predictions = 0;
  };
  std::map<int64_t, Totals> classes;
  int64_t hits = 0;
  for (const auto& [cell, count] : cells_) {
    const auto [truth, predicted] = cell;
    quality.confusion.push_back({truth, predicted, count});
    quality.count += count;
    classes[truth].truths += count;
    if (predicted != no_class) classes[predicted].predictions += count;
    if (truth == predicted) {
      classes[truth].hits += count;
      hits += count;
    }
  }
  quality.class_count = std::ssize(class_names);
  if (quality.count == 0) return;

  const Estimate top1 = proportion_estimate(hits, quality.count);
  auto& metrics = quality.metrics;
  metrics = {standard_metric("top1", top1.value, std::array{top1.low, top1.high})};
  // With five classes or fewer it would be 1 by definition.
  if (quality.class_count > 5)
    metrics.push_back(standard_metric("top5", ratio(top5_hits_, quality.count).value()));

  std::array<double, 3> sums{};
  for (const auto& [label, totals] : classes) {
    const ClassQuality& entry = quality.classes.emplace_back(
        ClassQuality{label, class_names.at(label), totals.truths,
                     ratio(totals.hits, totals.predictions), ratio(totals.hits, totals.truths),
                     ratio(2 * totals.hits, totals.truths + totals.predictions).value_or(0)});
    sums = {sums[0] + entry.precision.value_or(0), sums[1] + entry.recall.value_or(0),
            sums[2] + entry.f1};
  }
  const auto count = static_cast<double>(classes.size());
  metrics.push_back(standard_metric("precision", sums[0] / count));
  metrics.push_back(standard_metric("recall", sums[1] / count));
  metrics.push_back(standard_metric("f1", sums[2] / count));
}

}  // namespace headroom
