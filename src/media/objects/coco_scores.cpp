#include "media/objects/coco_scores.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "media/objects/mask.h"

namespace headroom {
namespace {

constexpr size_t threshold_count = 10;
constexpr size_t at_50 = 0;
constexpr size_t at_75 = 5;
constexpr size_t recall_count = 101;
// All, small, medium and large.
constexpr std::array<std::array<double, 2>, 4> area_ranges = {
    {{0, 1e10}, {0, 32 * 32}, {32 * 32, 96 * 96}, {96 * 96, 1e10}}};
constexpr std::array<double, 17> person_sigmas = {.026, .025, .025, .035, .035, .079,
                                                  .079, .072, .072, .062, .062, .107,
                                                  .107, .087, .087, .089, .089};

// Rounded as NumPy's linspace does: a recall of exactly 0.07 lies below the eighth.
double spaced(double first, double last, size_t index, size_t count) {
  const double step = (last - first) / static_cast<double>(count - 1);
  // Stored, so that no fused multiply-add rounds it otherwise.
  const volatile double offset = static_cast<double>(index) * step;
  return index + 1 == count ? last : first + offset;
}

bool is_marked(const Keypoint& point) { return point.score > 0; }

// With no point marked, a prediction is near if it is within the box grown by its own size.
double keypoint_similarity(const Annotation& truth, const Object& found,
                           const std::vector<double>& sigmas) {
  const bool any_marked = any_of(truth.keypoints, is_marked);
  const Box& box = truth.box;
  double sum = 0;
  int count = 0;
  for (size_t i = 0; i < sigmas.size(); ++i) {
    if (any_marked && !is_marked(truth.keypoints.at(i))) continue;
    const auto [x, y, score] = found.keypoints.at(i);
    const double dx = any_marked
                          ? x - truth.keypoints[i].x
                          : std::max({0.0, box.x - box.width - x, x - box.right() - box.width});
    const double dy = any_marked
                          ? y - truth.keypoints[i].y
                          : std::max({0.0, box.y - box.height - y, y - box.bottom() - box.height});
    sum +=
        std::exp(-(dx * dx + dy * dy) / (8 * sigmas[i] * sigmas[i] * (truth.area + DBL_EPSILON)));
    ++count;
  }
  return sum / count;
}

struct Mean {
  double sum = 0;
  int count = 0;

  void add(double value) {
    sum += value;
    ++count;
  }
  Number value() const { return count > 0 ? sum / count : Number(); }
};

// The best precision at each recall or above, from the precision at each true detection in turn.
std::array<double, recall_count> interpolate(std::vector<double>& precisions, int64_t truth_count) {
  for (size_t i = precisions.size(); i > 1; --i)
    precisions[i - 2] = std::max(precisions[i - 2], precisions[i - 1]);
  std::array<double, recall_count> curve{};
  size_t found = 1;
  for (size_t step = 0; step < recall_count; ++step) {
    const double recall = spaced(0, 1, step, recall_count);
    while (static_cast<double>(found) / static_cast<double>(truth_count) < recall) ++found;
    if (found > precisions.size()) break;
    curve[step] = precisions[found - 1];
  }
  return curve;
}

}  // namespace

std::string name_of(IouType metric) {
  return std::array{"bbox", "segm", "keypoints"}[static_cast<size_t>(metric)];
}

CocoScores::CocoScores(IouType metric, std::vector<double> sigmas)
    : metric_(metric), sigmas_(std::move(sigmas)) {
  if (sigmas_.empty()) sigmas_.assign(person_sigmas.begin(), person_sigmas.end());
}

void CocoScores::add(std::span<const Annotation> truth, std::span<const Annotation> found) {
  std::map<int64_t, std::pair<Group, Group>> groups;
  for (const Annotation& object : truth) groups[object.label].first.push_back(&object);
  for (const Annotation& object : found) groups[object.label].second.push_back(&object);
  for (auto& [category, group] : groups) {
    Group& ranked = group.second;
    std::ranges::stable_sort(ranked, std::greater(), &Object::score);
    ranked.resize(std::min(ranked.size(), most_detections()));
    match(group.first, ranked, tallies_[category]);
  }
}

// A row for each detection. A crowd counts by how much of the detection it covers.
std::vector<double> CocoScores::similarities(const Group& truth, const Group& found) const {
  std::vector<double> all;
  if (truth.empty() || found.empty()) return all;
  const bool by_mask = metric_ == IouType::segm;
  const auto extent = [&](const Annotation* object) {
    return by_mask ? std::pair(bounds(object->mask), static_cast<double>(area(object->mask)))
                   : std::pair(object->box, object->box.area());
  };
  std::vector<std::pair<Box, double>> extents(truth.size());
  std::ranges::transform(truth, extents.begin(), extent);
  for (const Annotation* detection : found) {
    const auto [box, size] = extent(detection);
    for (size_t i = 0; i < truth.size(); ++i) {
      if (metric_ == IouType::keypoints) {
        all.push_back(keypoint_similarity(*truth[i], *detection, sigmas_));
        continue;
      }
      double shared = overlap(box, extents[i].first);
      if (by_mask && shared > 0)
        shared = static_cast<double>(overlap(detection->mask, truth[i]->mask));
      all.push_back(
          shared > 0 ? shared / (truth[i]->crowd ? size : size + extents[i].second - shared) : 0);
    }
  }
  return all;
}

void CocoScores::match(const Group& truth, const Group& found, Tally& tally) const {
  const std::vector<double> similarity = similarities(truth, found);
  const size_t first = tally.outcomes.size();
  for (size_t rank = 0; rank < found.size(); ++rank)
    tally.outcomes.push_back({found[rank]->score, static_cast<uint16_t>(rank), {}, {}});

  std::vector<size_t> order(truth.size());
  std::vector<bool> taken;
  for (size_t range = 0; range < range_count; ++range) {
    const auto in_range = [&](const Annotation* object) {
      return object->area >= area_ranges[range][0] && object->area <= area_ranges[range][1];
    };
    const auto counts = [&](size_t i) {
      return !truth[i]->crowd && in_range(truth[i]) &&
             (metric_ != IouType::keypoints || any_of(truth[i]->keypoints, is_marked));
    };
    std::iota(order.begin(), order.end(), 0);
    const size_t counting = std::ranges::stable_partition(order, counts).begin() - order.begin();
    tally.truth_count[range] += static_cast<int64_t>(counting);

    for (size_t level = 0; level < threshold_count; ++level) {
      const double threshold = spaced(0.5, 0.95, level, threshold_count);
      const auto bit = static_cast<uint16_t>(1U << level);
      taken.assign(truth.size(), false);
      for (size_t rank = 0; rank < found.size(); ++rank) {
        std::optional<size_t> best;
        double least = threshold;
        // What does not count is matched only if nothing else is.
        for (size_t place = 0; place < order.size() && (!best || place != counting); ++place) {
          const double value = similarity[rank * truth.size() + order[place]];
          if (value < least || (taken[place] && !truth[order[place]]->crowd)) continue;
          least = value;
          best = place;
        }
        Outcome& outcome = tally.outcomes[first + rank];
        if (best) taken[*best] = true;
        if (best) outcome.matched[range] |= bit;
        if (best ? *best >= counting : !in_range(found[rank])) outcome.ignored[range] |= bit;
      }
    }
  }
}

Quality CocoScores::result(const Categories& names) const {
  std::array<Mean, range_count> precision;
  std::array<Mean, range_count> recall;
  std::array<std::array<Mean, recall_count>, threshold_count> curves;
  std::array<Mean, threshold_count> recall_at;
  Mean recall_of_1;
  Mean recall_of_10;
  Quality quality{.metric = name_of(metric_)};

  std::vector<double> precisions;
  for (const auto& [category, tally] : tallies_) {
    std::vector<Outcome> outcomes = tally.outcomes;
    std::ranges::stable_sort(outcomes, std::greater(), &Outcome::score);
    Mean own;
    Number own_50;
    for (size_t range = 0; range < range_count; ++range) {
      const int64_t count = tally.truth_count[range];
      const auto share = [&](size_t found) {
        return static_cast<double>(found) / static_cast<double>(count);
      };
      for (size_t level = 0; level < threshold_count && count > 0; ++level) {
        const unsigned bit = 1U << level;
        precisions.clear();
        double seen = 0;
        size_t among_1 = 0;
        size_t among_10 = 0;
        for (const Outcome& outcome : outcomes) {
          if ((outcome.ignored[range] & bit) != 0) continue;
          ++seen;
          if ((outcome.matched[range] & bit) == 0) continue;
          precisions.push_back(static_cast<double>(precisions.size() + 1) / seen);
          among_1 += outcome.rank < 1 ? 1 : 0;
          among_10 += outcome.rank < 10 ? 1 : 0;
        }
        const auto curve = interpolate(precisions, count);
        const double average = sum_of(curve) / recall_count;
        precision[range].add(average);
        recall[range].add(share(precisions.size()));
        if (range > 0) continue;
        own.add(average);
        if (level == at_50) own_50 = average;
        for (size_t step = 0; step < recall_count; ++step) curves[level][step].add(curve[step]);
        recall_at[level].add(share(precisions.size()));
        recall_of_1.add(share(among_1));
        recall_of_10.add(share(among_10));
      }
    }
    if (own.count == 0) continue;
    quality.class_ap.push_back(
        {names.contains(category) ? names.at(category) : std::to_string(category),
         tally.truth_count[0], own.value(), own_50});
  }

  const Number ap = precision[0].value();
  if (!ap) return quality;
  quality.metrics = {average_precision(*quality.metric, *ap)};
  // A metric is left out if the dataset has no object of its size.
  const auto add = [&](const char* key, Number value) {
    if (value) quality.metrics.push_back(standard_metric(key, *value));
  };
  add(std::array{"box_ap", "mask_ap", "keypoint_ap"}[static_cast<size_t>(metric_)], ap);
  for (const auto& [level, name, key] :
       {std::tuple(at_50, "0.50", "ap50"), {at_75, "0.75", "ap75"}}) {
    PrecisionCurve& curve = quality.curves.emplace_back();
    curve.name = fmt::format("{} {}", metric_ == IouType::keypoints ? "OKS" : "IoU", name);
    for (const Mean& point : curves[level]) curve.precision.push_back(point.value().value());
    add(key, sum_of(curve.precision) / recall_count);
  }
  // COCO marks no keypoints on small people.
  const bool has_small = metric_ != IouType::keypoints;
  add("ar", recall[0].value());
  if (has_small) add("ap_small", precision[1].value());
  add("ap_medium", precision[2].value());
  add("ap_large", precision[3].value());
  if (has_small) add("ar_small", recall[1].value());
  add("ar_medium", recall[2].value());
  add("ar_large", recall[3].value());
  add("ar50", recall_at[at_50].value());
  add("ar75", recall_at[at_75].value());
  if (!has_small) return quality;
  add("ar1", recall_of_1.value());
  add("ar10", recall_of_10.value());
  add("ar100", recall[0].value());
  return quality;
}

}  // namespace headroom
