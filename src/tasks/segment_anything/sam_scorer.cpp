#include "tasks/segment_anything/sam_scorer.h"

#include "media/image/drawing.h"
#include "media/objects/coco_file.h"
#include "media/objects/overlay.h"
#include "tasks/segment_anything/sam_score.h"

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

class SamScorer final : public Scorer {
 public:
  explicit SamScorer(ScorerSetup given)
      : Scorer(std::move(given), "promptable segmentation"),
        score_(SamSettings(setup().parameters)) {}

  void finish() override {
    Scorer::finish();
    if (writer_) writer_->finish();
  }

 private:
  void score(const LoadedSample& loaded, Values outputs) override {
    if (count() == 0 && setup().predictions) writer_.emplace(*setup().predictions);
    const bool is_scored = !outputs.empty() && !outputs.contains(unscored_value);
    for (const char* name : {objects_value, prompts_value}) outputs.try_emplace(name, Objects());
    const auto& masks = outputs.get<Objects>(objects_value);
    mask_count_ += std::ssize(masks);
    if (writer_) {
      for (const Object& mask : masks) writer_->add(image_id_of(loaded.sample), mask);
    }
    std::string caption = fmt::format("{} mask{}", masks.size(), masks.size() == 1 ? "" : "s");
    if (is_scored && !setup().unscored_reason) {
      if (const Number mean = score_.add(masks, single_objects(loaded)))
        caption += fmt::format(", mean IoU {:.2f}", *mean);
    }
    gallery().add(loaded.sample, caption, [&] {
      return draw_segments(loaded.image(), masks, outputs.get<Objects>(prompts_value));
    });
  }

  std::optional<Quality> summarize(Outputs& outputs) const override {
    if (count() > 0)
      outputs.objects_per_image = static_cast<double>(mask_count_) / static_cast<double>(count());
    if (!outputs.unscored_reason) outputs.unscored_reason = score_.unscored_reason();
    if (outputs.unscored_reason) return {};
    Quality quality;
    score_.write(quality);
    return quality;
  }

  MeanIou score_;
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
