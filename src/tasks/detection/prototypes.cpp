#include "tasks/detection/prototypes.h"

#include "tasks/detection/decoding.h"

namespace headroom {
namespace {

constexpr int max_factor = 4;

Box window_box(Window window) {
  return {static_cast<double>(window.left), static_cast<double>(window.top),
          static_cast<double>(window.size.width), static_cast<double>(window.size.height)};
}

Box moved(const Box& box, double x, double y) {
  return {box.x + x, box.y + y, box.width, box.height};
}

Box grown(const Box& box, double margin) {
  return {box.x - margin, box.y - margin, box.width + 2 * margin, box.height + 2 * margin};
}

Box rescaled(const Box& box, Size from, Size to) {
  return scaled(box, static_cast<double>(to.width) / from.width,
                static_cast<double>(to.height) / from.height);
}

// The pixels whose numbers lie in the box, as both makers crop.
Window pixels_in(const Box& whole, Size size) {
  // An edge that is a whole number must not pass it by a rounding error.
  const auto up = [](double edge) { return static_cast<int>(std::ceil(edge - 1e-9)); };
  const Box box = clipped(whole, size);
  return {up(box.x), up(box.y), {up(box.right()) - up(box.x), up(box.bottom()) - up(box.y)}};
}

// At least one pixel.
Window nearest_pixels(const Box& box, Size size) {
  const auto span = [](double start, double end, int length) {
    const int first = std::clamp(static_cast<int>(std::lround(start)), 0, length - 1);
    return std::pair(first, std::clamp(static_cast<int>(std::lround(end)), first + 1, length));
  };
  const auto [left, right] = span(box.x, box.right(), size.width);
  const auto [top, bottom] = span(box.y, box.bottom(), size.height);
  return {left, top, {right - left, bottom - top}};
}

bool has_whole_edges(const Box& box) {
  return all_of(std::array{box.x, box.y, box.width, box.height},
                [](double edge) { return std::abs(edge - std::round(edge)) < 1e-6; });
}

}  // namespace

PrototypeLayout PrototypeLayout::of(const Shape& shape, bool channels_last) {
  const auto axis = [&](size_t index) { return static_cast<int>(shape[shape.size() - 3 + index]); };
  if (channels_last) return {axis(2), {axis(1), axis(0)}, true};
  return {axis(0), {axis(2), axis(1)}, false};
}

Prototypes::Prototypes(const Tensor& planes, int64_t slot, bool channels_last,
                       const Placement& placement)
    : planes_{planes.shape.size() > 3 ? row_of(planes, slot) : planes, channels_last},
      placement_(placement) {
  const Size cells = PrototypeLayout::of(planes.shape, channels_last).size;
  const Box shown = clipped(window_box(placement.window), placement.input);
  // Padding may end inside a prototype's cell. Then the cells are first divided.
  Size grid = cells;
  while (grid.width < max_factor * cells.width &&
         !has_whole_edges(rescaled(shown, placement.input, grid)))
    grid = {2 * grid.width, 2 * grid.height};
  planes_.geometry = {cells, grid, nearest_pixels(rescaled(shown, placement.input, grid), grid),
                      nearest_pixels(to_image(shown, placement), placement.image), placement.image};
}

Window Prototypes::seen_part(const Box& box) const {
  const Window& seen = planes_.geometry.seen;
  const Window part = pixels_in(moved(box, -seen.left, -seen.top), seen.size);
  return {seen.left + part.left, seen.top + part.top, part.size};
}

void Prototypes::cut_after_enlarging(std::span<const float> weights, const Box& box) {
  requests_.push_back({.weights = weights, .pixels = seen_part(box)});
}

void Prototypes::cut_before_enlarging(std::span<const float> weights, const Box& box) {
  planes_.takes_sigmoid = true;
  const Size cells = planes_.geometry.cells;
  const Window kept = pixels_in(grown(rescaled(box, placement_.input, cells), 1), cells);
  // Beyond a cell's edge, its share of a pixel is under a half.
  const Box reach = to_image(rescaled(window_box(kept), cells, placement_.input), placement_);
  requests_.push_back({.weights = weights, .pixels = seen_part(grown(reach, 2)), .kept = kept});
}

void Prototypes::draw(Objects& objects, MaskOps& masks) const {
  std::vector<Mask> drawn = masks.draw(planes_, requests_);
  for (size_t i = 0; i < drawn.size(); ++i) objects.at(i).mask = std::move(drawn[i]);
}

}  // namespace headroom
