#include "media/objects/mask_scaler.h"

#include <algorithm>
#include <span>

#include "media/image/vectorized.h"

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

// Marks the columns in which a value is above `floor`, and returns 1 if there is any.
HEADROOM_VECTORIZED int mark_columns(const float* values, float floor, std::span<int> marked) {
  int any = 0;
  for (size_t x = 0; x < marked.size(); ++x) {
    const int above = values[x] > floor ? 1 : 0;
    marked[x] |= above;
    any |= above;
  }
  return any;
}

// These neighbouring pixels read the same cells, so they are made as one vector.
struct PixelGroup {
  static constexpr int most = 8;

  int left = 0;
  std::array<int, 4> cells = {};
  std::array<std::array<float, most>, 4> weights = {};
};

std::vector<PixelGroup> group_pixels(std::span<const CellTaps> columns) {
  std::vector<PixelGroup> groups;
  groups.reserve(columns.size() / 2);
  for (int x = 0; x < std::ssize(columns); ++x) {
    const auto& [index, weight] = columns[x];
    if (x == 0 || groups.back().cells != index || x == groups.back().left + PixelGroup::most)
      groups.push_back({x, index});
    PixelGroup& group = groups.back();
    for (size_t i = 0; i < weight.size(); ++i) group.weights[i][x - group.left] = weight[i];
  }
  return groups;
}

// A group's spare lanes reach into the next group, or into the room at the row's end.
HEADROOM_VECTORIZED void enlarge_across(const float* cells, std::span<const PixelGroup> groups,
                                        float* __restrict target) {
  for (const auto& [left, index, weights] : groups) {
    float* pixels = target + left;
#pragma GCC unroll 1
    for (int x = 0; x < PixelGroup::most; ++x) {
      pixels[x] = cells[index[0]] * weights[0][x] + cells[index[1]] * weights[1][x] +
                  cells[index[2]] * weights[2][x] + cells[index[3]] * weights[3][x];
    }
  }
}

HEADROOM_VECTORIZED void enlarge_down(std::array<const float*, 4> rows,
                                      std::array<float, 4> weights, int width,
                                      float* __restrict target) {
  const auto [a, b, c, d] = rows;
  for (int x = 0; x < width; ++x)
    target[x] = a[x] * weights[0] + b[x] * weights[1] + c[x] * weights[2] + d[x] * weights[3];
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
  for (int y = 0; y < cells.size.height; ++y)
    marked_rows[y] = mark_columns(cells.row(y), floor, marked_columns);
  const std::span<const CellTaps> columns = pixels_reached(columns_, marked_columns);
  const std::span<const CellTaps> rows = pixels_reached(rows_, marked_rows);
  if (columns.empty() || rows.empty()) return {};
  return {geometry_.seen.left + static_cast<int>(columns.data() - columns_.data()),
          geometry_.seen.top + static_cast<int>(rows.data() - rows_.data()),
          {static_cast<int>(columns.size()), static_cast<int>(rows.size())}};
}

PlaneRows MaskScaler::enlarge(PlaneView cells, Window pixels) const {
  if (pixels.is_empty()) return {};
  const int width = pixels.size.width;
  const Window read = cells_of(pixels);
  const auto groups =
      group_pixels(std::span(columns_).subspan(pixels.left - geometry_.seen.left, width));
  Plane wide({width + PixelGroup::most, read.size.height});
  for (int y = 0; y < wide.size.height; ++y)
    enlarge_across(cells.row(read.top + y), groups, wide.row(y));

  return [wide = std::move(wide), top = read.top, rows = &rows_[pixels.top - geometry_.seen.top],
          row = std::vector<float>(width)](int y) mutable {
    std::array<const float*, 4> sources{};
    for (size_t i = 0; i < sources.size(); ++i) sources[i] = wide.row(rows[y].index[i] - top);
    enlarge_down(sources, rows[y].weight, static_cast<int>(row.size()), row.data());
    return std::span<const float>(row);
  };
}

}  // namespace headroom
