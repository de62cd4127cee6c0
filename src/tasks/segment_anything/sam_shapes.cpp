#include "tasks/segment_anything/sam_shapes.h"

#include "tasks/segment_anything/sam_track.h"

namespace headroom {
namespace {

// An engine is built for prompts of this many points, or for the longest one that is set.
constexpr int64_t usual_point_limit = 16;

// A box counts as its two corners. SAM 1 takes a point that is none in a box's place.
int64_t point_count(int64_t points, bool has_box, bool is_sam2) {
  return points + (has_box ? 2 : is_sam2 ? 0 : 1);
}

// Returns the range of the number of prompts, and of the points in each.
ShapeRange prompt_range(const SamSettings& settings, int64_t batch, bool is_sam2) {
  const auto count_of = [&](const Prompt& prompt) {
    return point_count(std::ssize(prompt.points), prompt.box.has_value(), is_sam2);
  };
  ShapeRange range{{1, 1},
                   {settings.mode == SamMode::scene ? batch : 1,
                    point_count(settings.from_boxes ? 0 : 1, settings.from_boxes, is_sam2)},
                   {batch, usual_point_limit}};
  for (const Prompt& prompt : settings.prompts)
    range.most[1] = std::max(range.most[1], count_of(prompt));
  if (settings.mode == SamMode::prompts && !settings.prompts.empty())
    range.usual = {std::min(batch, std::ssize(settings.prompts)), count_of(settings.prompts[0])};
  // After its first frame, an object is tracked with no prompt.
  if (settings.mode == SamMode::video) range.usual = {1, 1};
  return range;
}

}  // namespace

std::vector<ShapeRange> sam_side_shapes(const SamSettings& settings, int64_t batch, bool is_sam2,
                                        const std::vector<TensorSpec>& inputs) {
  const ShapeRange prompts = prompt_range(settings, batch, is_sam2);
  const ShapeRange memories{{1}, {Track::memory_count}, {Track::memory_count}};
  const ShapeRange pointers{{1}, {Track::pointer_count}, {Track::pointer_count}};
  const std::map<std::string, ShapeRange> first_axes = {
      {"point_coords", prompts}, {"point_labels", prompts}, {"memories", memories},
      {"memory_ages", memories}, {"pointers", pointers},    {"pointer_ages", pointers}};

  std::vector<ShapeRange> ranges;
  for (const TensorSpec& input : inputs) {
    // That input's values set the size of an output, and an engine would need their range too.
    if (!input.shape || input.name == "orig_im_size") return {};
    ShapeRange& range = ranges.emplace_back(ShapeRange{*input.shape, *input.shape, *input.shape});
    const ShapeRange* known = find_value(first_axes, input.name);
    for (size_t axis = 0; axis < input.shape->size(); ++axis) {
      if (input.shape->at(axis) != dynamic_axis) continue;
      if (known == nullptr || axis >= known->least.size()) return {};
      for (const auto bound : {&ShapeRange::least, &ShapeRange::usual, &ShapeRange::most})
        (range.*bound)[axis] = (known->*bound)[axis];
    }
  }
  return ranges;
}

}  // namespace headroom
