#include "tasks/segment_anything/sam_upscaler.h"

#include <algorithm>

#include "media/objects/mask.h"

namespace headroom {
namespace {

using CellTaps = MaskUpscaler::CellTaps;

// The picture's `pixels` lie from `start` for `length` in an input of `input`.
std::vector<CellTaps> two_step_taps(int cells, int input, int start, int length, int pixels) {
  const auto to_input = fixed_taps<2>(cells, input, start, length);
  std::vector<CellTaps> taps;
  taps.reserve(pixels);
  for (const auto& [index, weight] : fixed_taps<2>(length, pixels, 0, pixels)) {
    const FixedTaps<2>& a = to_input[index[0]];
    const FixedTaps<2>& b = to_input[index[1]];
    taps.push_back({{a.index[0], a.index[1], b.index[0], b.index[1]},
                    {weight[0] * a.weight[0], weight[0] * a.weight[1], weight[1] * b.weight[0],
                     weight[1] * b.weight[1]}});
  }
  return taps;
}

// The pixels that any marked cell has a part in.
std::span<const CellTaps> pixels_reached(std::span<const CellTaps> taps,
                                         const std::vector<int>& marked) {
  const auto first = std::find(marked.begin(), marked.end(), 1) - marked.begin();
  const auto end = marked.rend() - std::find(marked.rbegin(), marked.rend(), 1);
  const auto from =
      std::ranges::partition_point(taps, [&](const CellTaps& t) { return t.index.back() < first; });
  const auto to = std::partition_point(from, taps.end(),
                                       [&](const CellTaps& t) { return t.index.front() < end; });
  return {from, to};
}

}  // namespace

MaskUpscaler::MaskUpscaler(Size logits, const Placement& placement, bool padded)
    : image_(placement.image) {
  // Resizing to the same size changes nothing, which leaves a single step.
  const Size input = padded ? placement.input : logits;
  const Window window = padded ? placement.window : Window{0, 0, logits};
  columns_ = two_step_taps(logits.width, input.width, window.left, window.size.width, image_.width);
  rows_ = two_step_taps(logits.height, input.height, window.top, window.size.height, image_.height);
}

MaskUpscaler::Patch MaskUpscaler::upscale(PlaneView logits, float floor) const {
  std::vector<int> marked_columns(logits.size.width);
  std::vector<int> marked_rows(logits.size.height);
  for (int y = 0; y < logits.size.height; ++y) {
    const float* value = logits.row(y);
    int any = 0;
    for (int& marked : marked_columns) {
      const int above = static_cast<int>(*value++ > floor);
      marked |= above;
      any |= above;
    }
    marked_rows[y] = any;
  }
  const std::span<const CellTaps> columns = pixels_reached(columns_, marked_columns);
  const std::span<const CellTaps> rows = pixels_reached(rows_, marked_rows);
  if (columns.empty() || rows.empty()) return {};

  const Size size{static_cast<int>(columns.size()), static_cast<int>(rows.size())};
  const int first_row = rows.front().index.front();
  Plane wide({size.width, rows.back().index.back() + 1 - first_row});
  for (int y = 0; y < wide.size.height; ++y) {
    const float* source = logits.row(first_row + y);
    std::ranges::transform(columns, wide.row(y), [&](const CellTaps& taps) {
      const auto& [cells, weights] = taps;
      return source[cells[0]] * weights[0] + source[cells[1]] * weights[1] +
             source[cells[2]] * weights[2] + source[cells[3]] * weights[3];
    });
  }

  Patch patch{Plane(size),
              {static_cast<int>(columns.data() - columns_.data()),
               static_cast<int>(rows.data() - rows_.data()), size}};
  for (int y = 0; y < size.height; ++y) {
    const auto [cells, weights] = rows[y];
    const float* a = wide.row(cells[0] - first_row);
    const float* b = wide.row(cells[1] - first_row);
    const float* c = wide.row(cells[2] - first_row);
    const float* d = wide.row(cells[3] - first_row);
    float* target = patch.logits.row(y);
    for (int x = 0; x < size.width; ++x) {
      target[x] = a[x] * weights[0] + b[x] * weights[1] + c[x] * weights[2] + d[x] * weights[3];
    }
  }
  return patch;
}

Mask MaskUpscaler::mask(const Patch& patch) const {
  return mask_above(patch.logits.view(), 0, patch.window, image_);
}

std::optional<double> mask_stability(PlaneView logits, float margin) {
  int sure = 0;
  int possible = 0;
  for (int y = 0; y < logits.size.height; ++y) {
    for (const float value : std::span(logits.row(y), logits.size.width)) {
      sure += static_cast<int>(value > margin);
      possible += static_cast<int>(value > -margin);
    }
  }
  if (possible == 0) return {};
  return static_cast<double>(sure) / possible;
}

}  // namespace headroom
