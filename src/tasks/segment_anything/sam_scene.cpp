#include "tasks/segment_anything/sam_scene.h"

#include "media/objects/mask.h"
#include "media/objects/suppression.h"

namespace headroom {
namespace {

constexpr float stability_margin = 1;

std::vector<Prompt> grid_of_points(Size image, int per_side) {
  std::vector<Prompt> prompts;
  for (int row = 0; row < per_side; ++row) {
    for (int column = 0; column < per_side; ++column) {
      prompts.push_back({.points = {{(column + 0.5) / per_side * image.width,
                                     (row + 0.5) / per_side * image.height}}});
    }
  }
  return prompts;
}

}  // namespace

std::vector<Object> segment_scene(SamDecoder& decoder, const SceneOptions& options) {
  std::vector<Object> found;
  const auto keep_good = [&](const DecoderRun& run) {
    std::vector<int64_t> rows;
    std::vector<float> scores;
    for (const MaskCandidates& candidates : run.answers) {
      for (size_t index = candidates.first_alternative(); index < candidates.scores.size();
           ++index) {
        if (!(candidates.scores[index] > options.min_predicted_iou)) continue;
        rows.push_back(candidates.first + static_cast<int64_t>(index));
        scores.push_back(candidates.scores[index]);
      }
    }
    std::vector<Mask> masks = decoder.draw(run, rows, {stability_margin, options.min_stability});
    for (size_t i = 0; i < masks.size(); ++i) {
      Object object{.label = 1, .score = scores[i], .mask = std::move(masks[i])};
      if (area(object.mask) == 0) continue;
      // Meta compares boxes that end on their last pixel, and not after it.
      object.box = bounds(object.mask);
      --object.box.width;
      --object.box.height;
      found.push_back(std::move(object));
    }
  };
  decoder.decode(grid_of_points(decoder.placement().image, options.points_per_side), {}, keep_good);

  std::vector<Object> kept;
  for (const size_t index : suppress(found, options.max_box_iou, false, found.size())) {
    Object& object = kept.emplace_back(std::move(found[index]));
    ++object.box.width;
    ++object.box.height;
  }
  return kept;
}

}  // namespace headroom
