// A prompt tells a Segment Anything model which object is meant.
#pragma once

#include <optional>
#include <string_view>

#include "media/image/resize.h"
#include "media/objects/object.h"

namespace headroom {

struct PromptPoint {
  double x = 0;
  double y = 0;
  bool inside = true;
};

// A prompt marks one object, in the picture's pixels.
struct Prompt {
  std::optional<Box> box = {};
  std::vector<PromptPoint> points = {};
  // The object that is found gets this label.
  int64_t label = 0;

  // One point may mean a whole thing or a part of it.
  bool is_ambiguous() const { return !box && points.size() <= 1; }
};

// Reads text such as "box 10 20 200 300 point 50 60 not 15 25".
Prompt parse_prompt(std::string_view text);
// Refuses one that lies outside the picture of this name.
void check_prompt_fits(const Prompt& prompt, Size image, std::string_view name);

// Returns the pixel that is furthest from the edge of a mask that is not empty. Of several, the
// first by rows.
PromptPoint deepest_point(const Mask& mask);

}  // namespace headroom
