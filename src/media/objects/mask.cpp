#include "media/objects/mask.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "base/error.h"
#include "media/image/vectorized.h"

namespace headroom {
namespace {

// Positions, counted column by column, at which outside turns to inside or back.
using Edges = std::vector<uint32_t>;

uint32_t pixel_count(Size image) { return static_cast<uint32_t>(image.width) * image.height; }

// Two edges at one place cancel.
Mask from_edges(const Edges& sorted, Size image) {
  Mask mask{image.width, image.height, {}};
  for (const uint32_t edge : sorted) {
    if (edge == pixel_count(image)) break;
    if (!mask.runs.empty() && mask.runs.back() == edge) {
      mask.runs.pop_back();
    } else {
      mask.runs.push_back(edge);
    }
  }
  mask.runs.push_back(pixel_count(image));
  std::adjacent_difference(mask.runs.begin(), mask.runs.end(), mask.runs.begin());
  return mask;
}

// Pictures lie row by row, so edges are found between rows, eight pixels at a time.
template <typename FillRow>
Mask from_rows(Window window, Size image, const FillRow& fill) {
  const auto [width, height] = window.size;
  ensure(window.left >= 0 && window.top >= 0 && window.left + width <= image.width &&
             window.top + height <= image.height,
         "a mask inside its image");
  const size_t padded = (std::max(width, 0) + 7) / 8 * size_t{8};
  std::vector<uint8_t> above(padded);
  std::vector<uint8_t> row(padded);
  std::vector<std::pair<uint32_t, uint32_t>> found;
  std::vector<uint32_t> starts(padded + 1);
  for (int y = 0; y <= height && width > 0; ++y, std::swap(above, row)) {
    if (y < height) {
      fill(y, row.data());
    } else {
      std::ranges::fill(row, 0);
    }
    for (size_t block = 0; block < padded; block += 8) {
      if (std::memcmp(&row[block], &above[block], 8) == 0) continue;
      for (size_t x = block; x < block + 8; ++x) {
        if (row[x] == above[x]) continue;
        found.emplace_back(x, y);
        ++starts[x + 1];
      }
    }
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Edges edges(found.size());
  for (const auto& [x, y] : found)
    edges[starts[x]++] = (window.left + x) * image.height + window.top + y;
  return from_edges(edges, image);
}

HEADROOM_VECTORIZED void mark_above(std::span<const float> values, float threshold,
                                    uint8_t* __restrict marks) {
  for (size_t x = 0; x < values.size(); ++x) marks[x] = values[x] > threshold ? 1 : 0;
}

// COCO traces an outline on a grid five times as fine, and takes the places where it passes the
// middle of a column of pixels.
class Outline {
 public:
  explicit Outline(Size image) : image_(image) {}

  Edges trace(const std::vector<double>& polygon) {
    const size_t corners = polygon.size() / 2;
    const auto fine = [&](size_t corner, size_t axis) {
      const double value = polygon[2 * (corner % corners) + axis];
      if (!(std::abs(value) <
            std::min(max_coordinate, 100 + 4.0 * std::max(image_.width, image_.height))))
        throw InputError("a polygon has a corner at {}, far outside its picture", value);
      return rounded(fineness * value);
    };
    for (size_t i = 0; i < corners; ++i)
      side(fine(i, 0), fine(i, 1), fine(i + 1, 0), fine(i + 1, 1));
    std::ranges::sort(edges_);
    return std::move(edges_);
  }

 private:
  static constexpr int fineness = 5;
  static constexpr double max_coordinate = 1e5;

  // Halves go up, and what is below 0 towards it.
  static int rounded(double value) { return static_cast<int>(std::trunc(value + 0.5)); }

  // A side gives the same points whichever way it is walked, so it is walked along its longer axis.
  void side(int x0, int y0, int x1, int y1) {
    const bool flat = std::abs(x1 - x0) >= std::abs(y1 - y0);
    if (flat ? x0 > x1 : y0 > y1) {
      std::swap(x0, x1);
      std::swap(y0, y1);
    }
    if (x0 == x1) return;
    if (flat) {
      const double slope = static_cast<double>(y1 - y0) / (x1 - x0);
      for (int x = std::max(x0, 0); x < x1; ++x) {
        if (x % fineness == fineness / 2)
          pass(x, std::min(rounded(y0 + slope * (x - x0)), rounded(y0 + slope * (x + 1 - x0))));
      }
      return;
    }
    const double slope = static_cast<double>(x1 - x0) / (y1 - y0);
    for (int y = y0, before = rounded(x0); y < y1; ++y) {
      const int after = rounded(x0 + slope * (y + 1 - y0));
      if (const int x = std::min(before, after); before != after && x % fineness == fineness / 2)
        pass(x, y);
      before = after;
    }
  }

  void pass(int x, int y) {
    const int column = x / fineness;
    if (column >= image_.width) return;
    const double row = std::ceil(std::clamp<double>((y + 0.5) / fineness - 0.5, 0, image_.height));
    edges_.push_back(static_cast<uint32_t>(column) * image_.height + static_cast<uint32_t>(row));
  }

  Size image_;
  Edges edges_;
};

// Calls `visit` with the start and the end of each run inside.
template <typename Visit>
void for_each_span(const Mask& mask, const Visit& visit) {
  uint32_t at = 0;
  for (size_t i = 0; i < mask.runs.size(); at += mask.runs[i++]) {
    if (i % 2 == 1 && mask.runs[i] > 0) visit(at, at + mask.runs[i]);
  }
}

}  // namespace

Mask mask_above(const PlaneRows& rows, float threshold, Window window, Size image) {
  return from_rows(window, image,
                   [&](int y, uint8_t* row) { mark_above(rows(y), threshold, row); });
}

Mask mask_of(const Image& grey) {
  const Size size{grey.width, grey.height};
  return from_rows({0, 0, size}, size, [&](int y, uint8_t* row) {
    for (int x = 0; x < size.width; ++x)
      row[x] = grey.row(y)[int64_t{x} * grey.channels] != 0 ? 1 : 0;
  });
}

Mask mask_of_polygons(std::span<const std::vector<double>> polygons, Size image) {
  if (polygons.size() == 1) return from_edges(Outline(image).trace(polygons[0]), image);
  std::vector<std::pair<uint32_t, uint32_t>> spans;
  for (const std::vector<double>& polygon : polygons) {
    for_each_span(from_edges(Outline(image).trace(polygon), image),
                  [&](uint32_t start, uint32_t end) { spans.emplace_back(start, end); });
  }
  std::ranges::sort(spans);
  Edges edges;
  for (const auto& [start, end] : spans) {
    if (!edges.empty() && start <= edges.back()) {
      edges.back() = std::max(edges.back(), end);
    } else {
      edges.insert(edges.end(), {start, end});
    }
  }
  return from_edges(edges, image);
}

Image mask_image(const Mask& mask) {
  Image image(mask.width, mask.height, 1);
  for_each_span(mask, [&](uint32_t start, uint32_t end) {
    for (uint32_t at = start; at < end; ++at)
      image.row(static_cast<int>(at % mask.height))[at / mask.height] = 255;
  });
  return image;
}

Mask placed(const Mask& part, int left, int top, Size image) {
  Mask whole{image.width, image.height};
  int64_t at = 0;
  int64_t covered = 0;
  for (size_t run = 0; run < part.runs.size(); at += part.runs[run++]) {
    const int64_t end = at + part.runs[run];
    // A run that goes on in the next column may be apart in the whole picture.
    for (int64_t from = at; run % 2 == 1 && from < end;) {
      const int64_t length = std::min(end - from, part.height - from % part.height);
      const int64_t start = (left + from / part.height) * image.height + top + from % part.height;
      if (start > covered || whole.runs.empty())
        whole.runs.insert(whole.runs.end(), {static_cast<uint32_t>(start - covered), 0});
      whole.runs.back() += length;
      covered = start + length;
      from += length;
    }
  }
  if (const int64_t rest = int64_t{image.width} * image.height - covered; rest > 0)
    whole.runs.push_back(rest);
  return whole;
}

int64_t area(const Mask& mask) {
  int64_t total = 0;
  for_each_span(mask, [&](uint32_t start, uint32_t end) { total += end - start; });
  return total;
}

int64_t overlap(const Mask& a, const Mask& b) {
  if (a.runs.empty() || b.runs.empty()) return 0;
  ensure(a.width == b.width && a.height == b.height, "masks of one size");
  int64_t shared = 0;
  size_t i = 0;
  size_t j = 0;
  for (uint32_t at = 0, a_end = a.runs[0], b_end = b.runs[0];;) {
    const uint32_t end = std::min(a_end, b_end);
    if (i % 2 == 1 && j % 2 == 1) shared += end - at;
    at = end;
    if (a_end == end) {
      if (++i == a.runs.size()) return shared;
      a_end += a.runs[i];
    } else {
      if (++j == b.runs.size()) return shared;
      b_end += b.runs[j];
    }
  }
}

double iou(const Mask& a, const Mask& b) {
  const int64_t shared = overlap(a, b);
  return shared > 0 ? static_cast<double>(shared) / static_cast<double>(area(a) + area(b) - shared)
                    : 0;
}

Box bounds(const Mask& mask) {
  const auto height = static_cast<uint32_t>(mask.height);
  uint32_t left = UINT32_MAX;
  uint32_t top = UINT32_MAX;
  uint32_t right = 0;
  uint32_t bottom = 0;
  for_each_span(mask, [&](uint32_t start, uint32_t end) {
    const uint32_t last = end - 1;
    const bool wraps = start / height != last / height;
    left = std::min(left, start / height);
    right = last / height + 1;
    top = std::min(top, wraps ? 0 : start % height);
    bottom = std::max(bottom, wraps ? height : last % height + 1);
  });
  return right == 0 ? Box() : Box::from_corners(left, top, right, bottom);
}

// From the fourth on, a run is stored less the last one of its kind. Each number is in groups of
// five bits, the lowest first, with a sixth bit that says that more follow.
std::string compress_runs(const Mask& mask) {
  std::string text;
  for (size_t i = 0; i < mask.runs.size(); ++i) {
    int64_t value = int64_t{mask.runs[i]} - (i > 2 ? mask.runs[i - 2] : 0);
    for (; value < -16 || value > 15; value >>= 5)
      text += static_cast<char>('0' + 32 + (value & 31));
    text += static_cast<char>('0' + (value & 31));
  }
  return text;
}

Mask mask_of_text(std::string_view text, Size image) {
  std::vector<uint32_t> runs;
  int64_t value = 0;
  int shift = 0;
  for (const char letter : text) {
    const int64_t group = letter - '0';
    if (group < 0 || group > 63 || shift > 30) throw InputError("a mask's counts are damaged");
    value |= (group & 31) << shift;
    shift += 5;
    if (group >= 32) continue;
    if (group >= 16) value -= int64_t{1} << shift;
    value += runs.size() > 2 ? runs[runs.size() - 2] : 0;
    if (value < 0 || value > UINT32_MAX) throw InputError("a mask's counts are damaged");
    runs.push_back(static_cast<uint32_t>(value));
    value = shift = 0;
  }
  return mask_of_runs(std::move(runs), image);
}

Mask mask_of_runs(std::vector<uint32_t> runs, Size image) {
  const int64_t total = sum_of<int64_t>(runs);
  if (total != int64_t{image.width} * image.height || total > UINT32_MAX) {
    throw InputError("a mask has {} pixels, and its picture is {}x{}", total, image.width,
                     image.height);
  }
  return {image.width, image.height, std::move(runs)};
}

}  // namespace headroom
