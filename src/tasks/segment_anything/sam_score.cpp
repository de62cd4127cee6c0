#include "tasks/segment_anything/sam_score.h"

#include <cmath>
#include <numeric>

#include "base/stats/intervals.h"
#include "media/objects/mask.h"

namespace headroom {
namespace {

Number best_iou_in_category(const Object& object, const Truth& truth) {
  Number best;
  for (const Annotation& marked : truth.objects) {
    if (marked.label != object.label) continue;
    best = std::max(best.value_or(0), iou(object.mask, marked.mask));
  }
  return best;
}

}  // namespace

std::vector<double> MeanIou::ious(std::span<const Object> objects, const Truth& truth) const {
  std::vector<double> values;
  if (settings_.mode == SamMode::scene) {
    for (const Annotation& marked : truth.objects) {
      double& best = values.emplace_back(0);
      for (const Object& object : objects) best = std::max(best, iou(object.mask, marked.mask));
    }
    return values;
  }
  if (settings_.has_own_marks() && !settings_.exemplar_category) return values;
  for (size_t index = 0; index < objects.size(); ++index) {
    const Object& object = objects[index];
    if (settings_.mode == SamMode::prompts) {
      values.push_back(iou(object.mask, truth.objects.at(index).mask));
    } else if (const Number best = best_iou_in_category(object, truth)) {
      values.push_back(*best);
    } else if (settings_.mode == SamMode::video) {
      values.push_back(area(object.mask) == 0 ? 1 : 0);
    }
  }
  return values;
}

Number MeanIou::add(std::span<const Object> objects, const std::optional<Truth>& truth) {
  if (!truth || !truth->has_masks) return {};
  saw_masks_ = true;
  const std::vector<double> values = ious(objects, *truth);
  if (values.empty()) return {};
  sums_.push_back(
      {std::accumulate(values.begin(), values.end(), 0.0), static_cast<double>(values.size())});
  return sums_.back().iou / sums_.back().objects;
}

Text MeanIou::unscored_reason() const {
  if (!sums_.empty()) return {};
  if (settings_.mode == SamMode::exemplar && settings_.has_own_marks() &&
      !settings_.exemplar_category) {
    return "exemplar_category does not say what the exemplar shows";
  }
  if (settings_.mode != SamMode::exemplar && !settings_.prompts.empty()) {
    return "the prompts are your own, so no annotation says what they mean";
  }
  if (!saw_masks_) return "no picture that could be scored has masks in its annotations";
  return settings_.mode == SamMode::exemplar ? "no further picture shows an exemplar's category"
                                             : "no object is annotated";
}

std::string MeanIou::method() const {
  const char* mark = settings_.from_boxes ? "its box" : "the point furthest from its edge";
  switch (settings_.mode) {
    case SamMode::prompts: return fmt::format("each annotated object, prompted by {}", mark);
    case SamMode::scene:
      return "each annotated object, with the mask of the scene that fits it best";
    case SamMode::exemplar:
      return "each exemplar in each further picture that shows its category, with the object of "
             "that category that fits best";
    case SamMode::video:
      return fmt::format(
          "each object of the first frame, prompted by {}, in each later frame, with the object "
          "of its category that fits best",
          mark);
  }
  return {};
}

void MeanIou::write(Quality& quality) const {
  Sum total;
  for (const Sum& sum : sums_) total = {total.iou + sum.iou, total.objects + sum.objects};
  const double mean = total.iou / total.objects;
  quality.metrics = {standard_metric("mean_iou", mean)};
  quality.count = std::ssize(sums_);
  quality.method = fmt::format("the mean over {}; {} in all", method(), total.objects);

  // The objects of a picture succeed and fail together, so pictures are the sample. Frames do too,
  // so one video has no interval.
  if (sums_.size() < 2 || settings_.mode == SamMode::video) return;
  double squares = 0;
  for (const Sum& sum : sums_) squares += std::pow(sum.iou - mean * sum.objects, 2);
  const auto pictures = static_cast<double>(sums_.size());
  const double margin = student_t_95(sums_.size() - 1) *
                        std::sqrt(squares * pictures / (pictures - 1)) / total.objects;
  quality.metrics[0].interval = {std::max(0.0, mean - margin), std::min(1.0, mean + margin)};
}

}  // namespace headroom
