#include "tasks/segment_anything/sam_results.h"

#include <cmath>

#include "media/image/drawing.h"
#include "media/objects/overlay.h"

namespace headroom {
namespace {

constexpr const char* sam_task_name = "promptable segmentation";

Image draw_segments(const Image& image, Segments segments) {
  constexpr Colour white = {255, 255, 255};
  constexpr Colour inside = {0, 160, 60};
  constexpr Colour outside = {220, 30, 30};
  // The boxes in the picture are the prompts'.
  for (size_t index = 0; index < segments.objects.size(); ++index) {
    const bool has_prompt = index < segments.prompts.size();
    segments.objects[index].box = has_prompt ? segments.prompts[index].box.value_or(Box()) : Box();
  }
  Image drawn = draw_objects(image, segments.objects, 0);
  const int unit = std::max(1, std::max(image.width, image.height) / 300);
  for (const Prompt& prompt : segments.prompts) {
    for (const PromptPoint& point : prompt.points) {
      draw_dot(drawn, point.x, point.y, 3.5 * unit, white);
      draw_dot(drawn, point.x, point.y, 2.5 * unit, point.inside ? inside : outside);
    }
  }
  return drawn;
}

}  // namespace

SamResults::SamResults(const TaskSetup& setup, const SamSettings& settings)
    : unscored_reason_(setup.unscored_reason),
      on_answer_(setup.on_answer),
      score_(settings),
      gallery_(setup.render),
      predictions_(setup.predictions) {}

void SamResults::add(const LoadedSample& loaded, const std::optional<Truth>& truth,
                     Segments segments) {
  if (pictures_++ == 0 && predictions_) writer_.emplace(*predictions_);
  const size_t count = segments.objects.size();
  objects_ += static_cast<int64_t>(count);
  bool is_finite = true;
  for (Object& object : segments.objects) {
    if (std::isfinite(object.score)) continue;
    object.score = 0;
    is_finite = false;
  }
  if (!is_finite) ++non_finite_count_;
  if (on_answer_) on_answer_({segments.objects});
  if (writer_) {
    for (const Object& object : segments.objects) writer_->add(image_id_of(loaded.sample), object);
  }
  std::string caption = fmt::format("{} mask{}", count, count == 1 ? "" : "s");
  if (segments.scored && !unscored_reason_) {
    if (const Number mean = score_.add(segments.objects, truth)) {
      caption += fmt::format(", mean IoU {:.2f}", *mean);
    }
  }
  gallery_.add(loaded.sample, caption, [&] { return draw_segments(loaded.image, segments); });
}

void SamResults::report(const std::string& preprocessing, TaskResults& record) const {
  Outputs& outputs = record.outputs.emplace(
      Outputs{.task = sam_task_name,
              .count = pictures_,
              .preprocessing = preprocessing,
              .unscored_reason = unscored_reason_ ? unscored_reason_ : score_.unscored_reason()});
  if (pictures_ > 0) {
    outputs.objects_per_image = static_cast<double>(objects_) / static_cast<double>(pictures_);
  }
  gallery_.report(outputs);
  if (predictions_) outputs.files.push_back(*predictions_);
  if (outputs.unscored_reason) return;

  Quality quality;
  quality.task = sam_task_name;
  quality.preprocessing = preprocessing;
  quality.non_finite_count = non_finite_count_;
  score_.write(quality);
  record.quality = std::move(quality);
}

void SamResults::finish() {
  gallery_.finish();
  if (writer_) writer_->finish();
}

}  // namespace headroom
