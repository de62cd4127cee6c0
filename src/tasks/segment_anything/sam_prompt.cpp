#include "tasks/segment_anything/sam_prompt.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "media/objects/mask.h"

namespace headroom {
namespace {

constexpr size_t max_prompt_points = 64;

// For each pixel in `box`, row by row, how far up or down the nearest one outside the mask is.
std::vector<int> column_depths(const Mask& mask, Window box) {
  std::vector<int> depths(static_cast<size_t>(box.size.width) * box.size.height);
  int64_t position = 0;
  for (size_t run = 0; run < mask.runs.size(); ++run) {
    const int64_t end = position + mask.runs[run];
    while (run % 2 == 1 && position < end) {
      const int64_t x = position / mask.height - box.left;
      const int top = static_cast<int>(position % mask.height);
      const int length = static_cast<int>(std::min<int64_t>(end - position, mask.height - top));
      for (int step = 0; step < length; ++step) {
        const int64_t y = top + step - box.top;
        depths[y * box.size.width + x] = std::min(step + 1, length - step);
      }
      position += length;
    }
    position = end;
  }
  return depths;
}

}  // namespace

Prompt parse_prompt(std::string_view text) {
  const auto refuse = [&](std::string_view problem) {
    return InputError(
        "the prompt '{}' {}; one is made of 'point X Y', 'not X Y' and 'box LEFT TOP RIGHT BOTTOM'",
        text, problem);
  };
  std::string spaced = lower(text);
  std::ranges::replace(spaced, ',', ' ');
  const Texts parts = words(spaced);
  size_t next = 0;
  const auto number = [&] {
    const auto value = next < parts.size() ? parse_number(parts[next++]) : std::nullopt;
    if (!value) throw refuse("lacks a number");
    return *value;
  };

  Prompt prompt;
  while (next < parts.size()) {
    const std::string& word = parts[next++];
    if (word == "point" || word == "not") {
      prompt.points.push_back({number(), number(), word == "point"});
    } else if (word == "box") {
      if (prompt.box) throw refuse("has two boxes");
      Box& box = prompt.box.emplace(Box{number(), number(), number(), number()});
      box = Box::from_corners(box.x, box.y, box.width, box.height);
      if (box.width <= 0 || box.height <= 0) throw refuse("has a box that ends before it starts");
    } else {
      throw refuse(fmt::format("has '{}' where a word belongs", word));
    }
  }
  if (!prompt.box && none_of(prompt.points, &PromptPoint::inside)) {
    throw refuse("marks nothing");
  }
  if (prompt.points.size() > max_prompt_points) {
    throw refuse(fmt::format("has more than {} points", max_prompt_points));
  }
  return prompt;
}

void check_prompt_fits(const Prompt& prompt, Size image, std::string_view name) {
  const auto check = [&](double x, double y, bool may_touch_far_edge) {
    const bool before_edge = may_touch_far_edge ? x <= image.width && y <= image.height
                                                : x < image.width && y < image.height;
    if (x >= 0 && y >= 0 && before_edge) return;
    throw InputError("a prompt reaches {} {}, outside {}, which is {} pixels wide and {} high", x,
                     y, name, image.width, image.height);
  };
  for (const PromptPoint& point : prompt.points) check(point.x, point.y, false);
  if (prompt.box) {
    check(prompt.box->x, prompt.box->y, false);
    check(prompt.box->right(), prompt.box->bottom(), true);
  }
}

PromptPoint deepest_point(const Mask& mask) {
  const Box extent = bounds(mask);
  const Window box{static_cast<int>(extent.x),
                   static_cast<int>(extent.y),
                   {static_cast<int>(extent.width), static_cast<int>(extent.height)}};
  const std::vector<int> depths = column_depths(mask, box);
  const auto square = [](int64_t value) { return value * value; };

  PromptPoint deepest;
  int64_t best = 0;
  for (int y = 0; y < box.size.height; ++y) {
    const int* row = depths.data() + static_cast<size_t>(y) * box.size.width;
    for (int x = 0; x < box.size.width; ++x) {
      int64_t nearest = square(std::min({row[x], x + 1, box.size.width - x}));
      for (int step = 1; nearest > best && square(step) < nearest; ++step) {
        nearest = std::min(nearest, square(step) + square(std::min(row[x - step], row[x + step])));
      }
      if (nearest <= best) continue;
      best = nearest;
      deepest = {static_cast<double>(box.left + x), static_cast<double>(box.top + y)};
    }
  }
  return deepest;
}

}  // namespace headroom
