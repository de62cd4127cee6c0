#include "tasks/segment_anything/sam_scorer.h"

#include <cmath>

#include "base/stats/intervals.h"
#include "media/image/drawing.h"
#include "media/objects/coco_file.h"
#include "media/objects/mask.h"
#include "media/objects/overlay.h"

namespace headroom {
namespace {

// Each prompt is an object with its box, and its points as keypoints that score 1 inside the mask.
constexpr const char* prompts_value = "prompts";
constexpr const char* unscored_value = "unscored";

Image draw_segments(const Image& image, Objects masks, const Objects& prompts) {
  constexpr Colour white = {255, 255, 255};
  constexpr Colour inside = {0, 160, 60};
  constexpr Colour outside = {220, 30, 30};
  // The boxes in the picture are the prompts'.
  for (size_t i = 0; i < masks.size(); ++i)
    masks[i].box = i < prompts.size() ? prompts[i].box : Box();
  Image drawn = draw_objects(image, masks, 0);
  const int unit = std::max(1, std::max(image.width, image.height) / 300);
  for (const Object& prompt : prompts) {
    for (const Keypoint& point : prompt.keypoints) {
      draw_dot(drawn, point.x, point.y, 3.5 * unit, white);
      draw_dot(drawn, point.x, point.y, 2.5 * unit, point.score > 0 ? inside : outside);
    }
  }
  return drawn;
}

Number best_iou_in_category(const Object& object, const Truth& truth) {
  Number best;
  for (const Annotation& marked : truth.objects) {
    if (marked.label != object.label) continue;
    best = std::max(best.value_or(0), iou(object.mask, marked.mask));
  }
  return best;
}

class SamScorer final : public Scorer {
 public:
  explicit SamScorer(ScorerSetup given)
      : Scorer(std::move(given), "promptable segmentation"), settings_(setup().parameters) {}

  void finish() override {
    Scorer::finish();
    if (writer_) writer_->finish();
  }

 private:
  void score(const LoadedSample& loaded, Values outputs) override {
    if (count() == 0 && setup().predictions) writer_.emplace(*setup().predictions);
    const bool is_scored = !outputs.contains(unscored_value);
    const bool is_answered = !outputs.empty();
    for (const char* name : {objects_value, prompts_value}) outputs.try_emplace(name, Objects());
    const auto& masks = outputs.get<Objects>(objects_value);
    mask_count_ += std::ssize(masks);
    if (writer_) {
      for (const Object& mask : masks) writer_->add(image_id_of(loaded.sample), mask);
    }
    std::string caption = fmt::format("{} mask{}", masks.size(), masks.size() == 1 ? "" : "s");
    if (is_scored && !setup().unscored_reason) {
      if (const Number mean = add_ious(masks, is_answered, single_objects(loaded)))
        caption += fmt::format(", mean IoU {:.2f}", *mean);
    }
    gallery().add(loaded.sample, caption, [&] {
      return draw_segments(loaded.image(), masks, outputs.get<Objects>(prompts_value));
    });
  }

  std::optional<Quality> summarize(Outputs& outputs) const override {
    if (count() > 0)
      outputs.objects_per_image = static_cast<double>(mask_count_) / static_cast<double>(count());
    if (!outputs.unscored_reason) outputs.unscored_reason = unscored_reason();
    return outputs.unscored_reason ? std::nullopt : std::optional(mean_iou());
  }

  std::vector<double> ious(std::span<const Object> objects, const Truth& truth) const {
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

  // Returns the picture's own mean, if it has anything to score.
  Number add_ious(std::span<const Object> objects, bool is_answered,
                  const std::optional<Truth>& truth) {
    if (!truth || !truth->has_masks) return {};
    saw_masks_ = true;
    std::vector<double> values = ious(objects, *truth);
    // A picture with no answer has missed each of its objects.
    if (!is_answered && !settings_.has_own_marks()) values.assign(truth->objects.size(), 0);
    if (values.empty()) return {};
    sums_.push_back({sum_of(values), static_cast<double>(values.size())});
    return sums_.back().iou / sums_.back().objects;
  }

  Text unscored_reason() const {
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

  std::string method() const {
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

  Quality mean_iou() const {
    Quality quality;
    Sum total;
    for (const Sum& sum : sums_) total = {total.iou + sum.iou, total.objects + sum.objects};
    const double mean = total.iou / total.objects;
    quality.metrics = {standard_metric("mean_iou", mean)};
    quality.count = std::ssize(sums_);
    quality.method = fmt::format("the mean over {}; {} in all", method(), total.objects);

    // The objects of a picture succeed and fail together, so pictures are the sample. Frames do
    // too, so one video has no interval.
    if (sums_.size() < 2 || settings_.mode == SamMode::video) return quality;
    double squares = 0;
    for (const Sum& sum : sums_) squares += std::pow(sum.iou - mean * sum.objects, 2);
    const auto pictures = static_cast<double>(sums_.size());
    const double margin = student_t_95(sums_.size() - 1) *
                          std::sqrt(squares * pictures / (pictures - 1)) / total.objects;
    quality.metrics[0].interval = {std::max(0.0, mean - margin), std::min(1.0, mean + margin)};
    return quality;
  }

  struct Sum {
    double iou = 0;
    double objects = 0;
  };

  SamSettings settings_;
  bool saw_masks_ = false;
  // There is one for each picture that was scored.
  std::vector<Sum> sums_;
  std::optional<CocoResultWriter> writer_;
  int64_t mask_count_ = 0;
};

}  // namespace

Values outputs_of(Segments segments) {
  Objects prompts;
  for (const Prompt& prompt : segments.prompts) {
    Object& drawn = prompts.emplace_back(Object{.box = prompt.box.value_or(Box())});
    for (const auto& [x, y, inside] : prompt.points)
      drawn.keypoints.push_back({x, y, inside ? 1.0 : 0.0});
  }
  Values outputs(objects_value, std::move(segments.objects));
  if (!prompts.empty()) outputs[prompts_value] = std::move(prompts);
  if (!segments.scored) outputs[unscored_value] = "the model was shown the answer";
  return outputs;
}

Signature sam_signature(const Parameters& parameters) {
  const SamSettings settings(parameters);
  const bool has_exemplar = settings.mode == SamMode::exemplar;
  Signature signature = image_signature(objects_value, ValueKind::objects, {ResultKind::masks});
  signature.is_batchable = false;
  signature.is_stateful = settings.mode == SamMode::video || has_exemplar;
  // A tracker needs frames that follow each other, and an exemplar may be marked in the first.
  signature.needs_sequence = signature.is_stateful && (!has_exemplar || !settings.prompts.empty());
  signature.reads_annotations = settings.mode != SamMode::scene;
  return signature;
}

std::unique_ptr<Scorer> make_sam_scorer(ScorerSetup setup) {
  return std::make_unique<SamScorer>(std::move(setup));
}

}  // namespace headroom
