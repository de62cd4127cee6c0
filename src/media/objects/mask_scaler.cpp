#include "media/objects/mask_scaler.h"

#include <algorithm>
#include <span>

namespace headroom {
namespace {

using CellTaps = MaskScaler::CellTaps;

// The `pixels` lie from `start` for `length` in a grid of `grid`.
std::vector<CellTaps> two_step_taps(int cells, int grid, int start, int length, int pixels) {
  const auto to_grid = fixed_taps<2>(cells, grid, start, length);
  std::vector<CellTaps> taps;
  taps.reserve(pixels);
  for (const auto& [index, weight] : fixed_taps<2>(length, pixels, 0, pixels)) {
    const FixedTaps<2>& a = to_grid[index[0]];
    const FixedTaps<2>& b = to_grid[index[1]];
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

MaskScaler::MaskScaler(const MaskGeometry& geometry) : geometry_(geometry) {
  const auto& [cells, grid, content, seen, picture] = geometry;
  columns_ =
      two_step_taps(cells.width, grid.width, content.left, content.size.width, seen.size.width);
  rows_ =
      two_step_taps(cells.height, grid.height, content.top, content.size.height, seen.size.height);
}

Window MaskScaler::cells_of(Window pixels) const {
  if (pixels.is_empty()) return {};
  const CellTaps* columns = &columns_.at(pixels.left - geometry_.seen.left);
  const CellTaps* rows = &rows_.at(pixels.top - geometry_.seen.top);
  const int left = columns[0].index.front();
  const int top = rows[0].index.front();
  return {left,
          top,
          {columns[pixels.size.width - 1].index.back() + 1 - left,
           rows[pixels.size.height - 1].index.back() + 1 - top}};
}

Window MaskScaler::pixels_above(PlaneView cells, float floor) const {
  std::vector<int> marked_columns(cells.size.width);
  std::vector<int> marked_rows(cells.size.height);
  for (int y = 0; y < cells.size.height; ++y) {
    const float* value = cells.row(y);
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
  return {geometry_.seen.left + static_cast<int>(columns.data() - columns_.data()),
          geometry_.seen.top + static_cast<int>(rows.data() - rows_.data()),
          {static_cast<int>(columns.size()), static_cast<int>(rows.size())}};
}

Plane MaskScaler::enlarge(PlaneView cells, Window pixels) const {
  if (pixels.is_empty()) return {};
  const Size size = pixels.size;
  const Window read = cells_of(pixels);
  const auto columns = std::span(columns_).subspan(pixels.left - geometry_.seen.left, size.width);
  Plane wide({size.width, read.size.height});
  for (int y = 0; y < wide.size.height; ++y) {
    const float* source = cells.row(read.top + y);
    std::ranges::transform(columns, wide.row(y), [&](const CellTaps& taps) {
      const auto& [index, weights] = taps;
      return source[index[0]] * weights[0] + source[index[1]] * weights[1] +
             source[index[2]] * weights[2] + source[index[3]] * weights[3];
    });
  }

  Plane enlarged(size);
  for (int y = 0; y < size.height; ++y) {
    const auto [index, weights] = rows_[pixels.top - geometry_.seen.top + y];
    const float* a = wide.row(index[0] - read.top);
    const float* b = wide.row(index[1] - read.top);
    const float* c = wide.row(index[2] - read.top);
    const float* d = wide.row(index[3] - read.top);
    float* target = enlarged.row(y);
    for (int x = 0; x < size.width; ++x)
      target[x] = a[x] * weights[0] + b[x] * weights[1] + c[x] * weights[2] + d[x] * weights[3];
  }
  return enlarged;
}

}  // namespace headroom
