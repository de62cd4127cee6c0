#include "tasks/detection/prototypes.h"

#include <numeric>

#include "media/objects/mask.h"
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

bool has_no_pixels(Window window) { return window.size.width == 0 || window.size.height == 0; }

Mask blank_mask(Size size) {
  return {size.width, size.height, {static_cast<uint32_t>(size.width) * size.height}};
}

// A fixed number of sums stays in vector registers.
template <int width>
void mix_columns(std::span<const float> weights, const float* values, size_t plane, float* out) {
  std::array<float, width> sums{};
  for (const float weight : weights) {
    for (int x = 0; x < width; ++x) sums[x] += weight * values[x];
    values += plane;
  }
  std::ranges::copy(sums, out);
}

}  // namespace

PrototypeLayout PrototypeLayout::of(const Shape& shape, bool channels_last) {
  const auto axis = [&](size_t index) { return static_cast<int>(shape[shape.size() - 3 + index]); };
  if (channels_last) return {axis(2), {axis(1), axis(0)}, true};
  return {axis(0), {axis(2), axis(1)}, false};
}

Prototypes::Prototypes(const Tensor& planes, int64_t slot, bool channels_last,
                       const Placement& placement)
    : layout_(PrototypeLayout::of(planes.shape, channels_last)),
      values_(floats_of(planes) + slot * layout_.count * layout_.size.height * layout_.size.width),
      placement_(placement),
      coarse_(layout_.size) {
  const Box shown = clipped(window_box(placement.window), placement.input);
  const auto divided = [&] {
    return Size{layout_.size.width * factor_, layout_.size.height * factor_};
  };
  while (factor_ < max_factor && !has_whole_edges(rescaled(shown, placement.input, divided())))
    factor_ *= 2;
  content_ = nearest_pixels(rescaled(shown, placement.input, divided()), divided());
  seen_ = nearest_pixels(to_image(shown, placement), placement.image);
  if (factor_ > 1) fine_ = Plane(divided());
}

void Prototypes::mix(std::span<const float> weights, Window window) {
  constexpr int block = 8;
  const size_t plane = coarse_.values.size();
  const int end = window.left + window.size.width;
  for (int y = window.top; y < window.top + window.size.height; ++y) {
    float* out = coarse_.row(y);
    const size_t row = static_cast<size_t>(y) * layout_.size.width;
    int x = window.left;
    for (; layout_.channels_last && x < end; ++x) {
      out[x] = std::transform_reduce(weights.begin(), weights.end(),
                                     values_ + (row + x) * layout_.count, 0.F);
    }
    for (; x + block <= end; x += block)
      mix_columns<block>(weights, values_ + row + x, plane, out + x);
    for (; x < end; ++x) mix_columns<1>(weights, values_ + row + x, plane, out + x);
  }
}

Window Prototypes::fine_source(Window part) const {
  const Box box = rescaled(window_box(part), seen_.size, content_.size);
  Window source = pixels_in(grown(box, 2), content_.size);
  source.left += content_.left;
  source.top += content_.top;
  return source;
}

Window Prototypes::coarse_source(Window fine) const {
  if (factor_ == 1) return fine;
  return pixels_in(grown(scaled(window_box(fine), 1.0 / factor_, 1.0 / factor_), 2), layout_.size);
}

// `part` counts from the corner of `seen_`.
Mask Prototypes::enlarge(Window part, float threshold) {
  if (factor_ > 1) {
    const Window source = fine_source(part);
    Plane piece = resize(coarse_.view(), fine_.size, source, Interpolation::bilinear);
    for (int y = 0; y < source.size.height; ++y)
      std::copy_n(piece.row(y), source.size.width, fine_.row(source.top + y) + source.left);
  }
  const PlaneView content = (factor_ > 1 ? fine_ : coarse_).view().part(content_);
  const Plane enlarged = resize(content, seen_.size, part, Interpolation::bilinear);
  return mask_above(enlarged.view(), threshold,
                    {seen_.left + part.left, seen_.top + part.top, part.size}, placement_.image);
}

Mask Prototypes::cut_after_enlarging(std::span<const float> weights, const Box& box) {
  const Window part = pixels_in(moved(box, -seen_.left, -seen_.top), seen_.size);
  if (has_no_pixels(part)) return blank_mask(placement_.image);
  mix(weights, coarse_source(fine_source(part)));
  return enlarge(part, 0);
}

Mask Prototypes::cut_before_enlarging(std::span<const float> weights, const Box& box) {
  const Window kept =
      pixels_in(grown(rescaled(box, placement_.input, layout_.size), 1), layout_.size);
  // Beyond a cell's edge, its share of a pixel is under a half.
  const Box reach =
      to_image(rescaled(window_box(kept), layout_.size, placement_.input), placement_);
  const Window part = pixels_in(grown(moved(reach, -seen_.left, -seen_.top), 2), seen_.size);
  if (has_no_pixels(kept) || has_no_pixels(part)) return blank_mask(placement_.image);
  std::ranges::fill(coarse_.values, 0.F);
  mix(weights, kept);
  for (int y = kept.top; y < kept.top + kept.size.height; ++y) {
    for (float& value : std::span(coarse_.row(y) + kept.left, kept.size.width))
      value = sigmoid(value);
  }
  return enlarge(part, 0.5);
}

}  // namespace headroom
