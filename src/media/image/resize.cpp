#include "media/image/resize.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <memory>
#include <numbers>
#include <span>
#include <utility>

#include "media/image/row_mixer.h"
#include "media/image/vectorized.h"

namespace headroom {
namespace {

// Matching Pillow means rounding where it does: weights to 22 bits, and each pass to 8.
constexpr int weight_bits = 22;
constexpr int32_t weight_one = 1 << weight_bits;

double sinc(double x) {
  return x == 0 ? 1 : std::sin(x * std::numbers::pi) / (x * std::numbers::pi);
}

// Keys' kernel with a = -0.5.
double cubic(double signed_x) {
  const double x = std::abs(signed_x);
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? (((x - 5) * x + 8) * x - 4) * -0.5 : 0;
}

double hamming(double x) {
  if (x == 0) return 1;
  return std::abs(x) < 1 ? sinc(x) * (0.54F + 0.46F * std::cos(x * std::numbers::pi)) : 0;
}

struct Filter {
  std::string_view name;
  double radius;
  double (*kernel)(double);
};

double triangle(double x) { return std::max(0.0, 1 - std::abs(x)); }

// Pillow's bilinear filter with no rounding between the passes, which moves up to a fifth of the
// pixels by a level.
constexpr std::string_view torch_bilinear = "torch_bilinear";

constexpr std::array<Filter, 7> filters = {{
    {"nearest", 0, nullptr},
    {"box", 0.5, [](double x) { return x > -0.5 && x <= 0.5 ? 1.0 : 0.0; }},
    {"bilinear", 1, triangle},
    {"hamming", 1, hamming},
    {"bicubic", 2, cubic},
    {"lanczos", 3, [](double x) { return x >= -3 && x < 3 ? sinc(x) * sinc(x / 3) : 0.0; }},
    {torch_bilinear, 1, triangle},
}};

// The source pixels that make one output pixel along an axis.
struct Taps {
  int first = 0;
  std::span<const int32_t> weights;
};

// One allocation holds all the weights, since each crop of each frame needs an Axis or two.
class Axis : public std::vector<Taps> {
 public:
  Axis(const Filter& filter, int source_size, int size, int first, int count) {
    const double scale = static_cast<double>(source_size) / size;
    const double stretch = std::max(scale, 1.0);  // Shrinking widens the kernel: the antialiasing.
    const double radius = filter.radius * stretch;
    std::vector<double> exact(static_cast<size_t>(std::min<double>(2 * radius, source_size)) + 2);
    weights_ = std::make_unique<int32_t[]>(exact.size() * count);
    reserve(count);
    // For nearest, Pillow adds up the steps, and the rounding of that sum picks the pixel.
    double position = scale / 2;
    for (int index = 0; index < first + count; ++index, position += scale) {
      if (index < first) continue;
      int32_t* own = &weights_[exact.size() * (index - first)];
      if (filter.kernel == nullptr || size == source_size) {
        *own = weight_one;
        push_back({std::min(static_cast<int>(position), source_size - 1), {own, 1}});
        continue;
      }
      const double centre = (index + 0.5) * scale;
      const int start = truncated(std::max(0.0, centre - radius + 0.5));
      const int length =
          std::max(std::min(source_size, truncated(centre + radius + 0.5)) - start, 0);
      double total = 0;
      for (int i = 0; i < length; ++i)
        total += exact[i] = filter.kernel((start + i - centre + 0.5) * (1 / stretch));
      for (int i = 0; i < length; ++i)
        own[i] = truncated(exact[i] / total * weight_one + std::copysign(0.5, exact[i] / total));
      push_back({start, {own, static_cast<size_t>(length)}});
    }
  }

  AxisWeights as_weights() const {
    static_assert(weight_one == AxisWeights::one);
    AxisWeights all;
    for (const Taps& taps : *this)
      all.taps_each = std::max(all.taps_each, static_cast<int>(taps.weights.size()));
    all.taps.resize(size() * all.taps_each);
    for (size_t pixel = 0; pixel < size(); ++pixel) {
      const auto& [start, weights] = (*this)[pixel];
      for (int i = 0; i < std::ssize(weights); ++i)
        all.taps[pixel * all.taps_each + i] = {start + i, weights[i]};
    }
    return all;
  }

 private:
  static int truncated(double value) { return static_cast<int>(value); }

  std::unique_ptr<int32_t[]> weights_;
};

const Filter& filter_named(std::string_view name) {
  const auto* filter = find_in(filters, name, &Filter::name);
  ensure(filter != nullptr, "a known filter");
  return *filter;
}

// Mixes lines of `length` bytes, a multiple of `lanes`, that follow one another from `source`.
HEADROOM_VECTORIZED void mix_lines(const uint8_t* source, size_t length,
                                   std::span<const int32_t> weights, uint8_t* __restrict target) {
  for (size_t start = 0; start < length; start += lanes) {
    std::array<int32_t, lanes> sums;  // NOLINT(*-member-init)
    sums.fill(weight_one / 2);
    const uint8_t* line = source + start;
    for (const int32_t weight : weights) {
      for (size_t i = 0; i < lanes; ++i) sums[i] += line[i] * weight;
      line += length;
    }
    for (size_t i = 0; i < lanes; ++i)
      target[start + i] = std::min(std::max(sums[i] >> weight_bits, 0), 255);
  }
}

constexpr size_t tile = 16;

// Interleaving a tile's halves four times transposes it, and each time is a few vector shuffles.
void transpose_tile(const uint8_t* source, size_t source_stride, uint8_t* target,
                    size_t target_stride) {
  constexpr size_t half = tile * tile / 2;
  std::array<std::array<uint8_t, tile * tile>, 5> steps;  // NOLINT(*-member-init)
  for (size_t y = 0; y < tile; ++y)
    std::memcpy(&steps[0][y * tile], source + y * source_stride, tile);
#pragma GCC unroll 4
  for (size_t step = 1; step < steps.size(); ++step) {
    for (size_t i = 0; i < half; ++i) {
      steps[step][2 * i] = steps[step - 1][i];
      steps[step][2 * i + 1] = steps[step - 1][half + i];
    }
  }
  for (size_t y = 0; y < tile; ++y)
    std::memcpy(target + y * target_stride, &steps[4][y * tile], tile);
}

void transpose(const uint8_t* source, size_t source_stride, size_t rows, size_t columns,
               uint8_t* target, size_t target_stride) {
  for (size_t top = 0; top < rows; top += tile) {
    for (size_t left = 0; left < columns; left += tile) {
      if (top + tile <= rows && left + tile <= columns) {
        transpose_tile(source + top * source_stride + left, source_stride,
                       target + left * target_stride + top, target_stride);
        continue;
      }
      for (size_t y = top; y < std::min(top + tile, rows); ++y) {
        for (size_t x = left; x < std::min(left + tile, columns); ++x)
          target[x * target_stride + y] = source[y * source_stride + x];
      }
    }
  }
}

// Resamples up to `lanes` rows. They are turned on their side, so that each column is a line.
class StripResampler {
 public:
  StripResampler(const Image& image, Axis columns)
      : image_(image),
        columns_(std::move(columns)),
        left_(columns_.front().first),
        line_(lanes * image.channels),
        turned_((columns_.back().first + columns_.back().weights.size() - left_) * line_),
        mixed_(columns_.size() * line_) {}

  void resample(int top, size_t count, uint8_t* target, size_t stride) {
    transpose(image_.row(top) + left_ * image_.channels, image_.row(1) - image_.row(0), count,
              turned_.size() / lanes, turned_.data(), lanes);
    uint8_t* line = mixed_.data();
    for (const Taps& taps : columns_) {
      mix_lines(&turned_[(taps.first - left_) * line_], line_, taps.weights, line);
      line += line_;
    }
    transpose(mixed_.data(), lanes, mixed_.size() / lanes, count, target, stride);
  }

 private:
  const Image& image_;
  Axis columns_;
  size_t left_;
  size_t line_;
  std::vector<uint8_t> turned_;
  std::vector<uint8_t> mixed_;
};

struct WeightedLine {
  const int32_t* sums;
  float weight;

  float at(size_t i) const { return static_cast<float>(sums[i]) * weight; }
};

// Most rows have no more taps than this, and so take one pass.
constexpr size_t lines_at_once = 3;

HEADROOM_VECTORIZED void add_lines(const WeightedLine* lines, bool is_first, size_t length,
                                   float* __restrict levels) {
  const WeightedLine a = lines[0];
  const WeightedLine b = lines[1];
  const WeightedLine c = lines[2];
  for (size_t i = 0; i < length; ++i)
    levels[i] = (is_first ? a.at(i) : levels[i] + a.at(i)) + b.at(i) + c.at(i);
}

HEADROOM_VECTORIZED void round_levels(const float* levels, size_t count,
                                      uint8_t* __restrict target) {
  // Adding this leaves a float no bits for a fraction, so that it rounds halves to even.
  constexpr float whole = 1 << 23;
  for (size_t i = 0; i < count; ++i)
    target[i] = static_cast<uint8_t>(std::bit_cast<uint32_t>(levels[i] + whole));
}

}  // namespace

Texts filter_names() {
  Texts names;
  names.reserve(filters.size());
  for (const Filter& filter : filters) names.emplace_back(filter.name);
  return names;
}

void resample_unrounded(const Image& image, const Resampling& how,
                        const std::function<void(int y, const float* levels)>& take_row) {
  RowMixer across(how.columns, image.width, image.channels);
  const size_t length = across.length();
  const size_t held = how.rows.taps_each;
  std::vector<int32_t> narrow(held * length);
  std::vector<int> narrow_rows(held, -1);
  std::vector<float> levels(length);
  std::vector<WeightedLine> lines;
  for (size_t y = 0; y < how.rows.taps.size() / held; ++y, lines.clear()) {
    for (const auto& [index, weight] : std::span(how.rows.taps).subspan(y * held, held)) {
      if (weight == 0) continue;
      int32_t* line = &narrow[index % held * length];
      if (std::exchange(narrow_rows[index % held], index) != index)
        across.mix(image.row(index), line);
      lines.push_back({line, static_cast<float>(weight) / weight_one / weight_one});
    }
    while (lines.size() % lines_at_once != 0) lines.push_back({lines[0].sums, 0});
    for (size_t i = 0; i < lines.size(); i += lines_at_once)
      add_lines(&lines[i], i == 0, length, levels.data());
    take_row(static_cast<int>(y), levels.data());
  }
}

Image resize(const Image& image, Size size, Window window, std::string_view filter_name) {
  const Filter& filter = filter_named(filter_name);
  Image result(window.size.width, window.size.height, image.channels);
  Axis columns(filter, image.width, size.width, window.left, result.width);
  const Axis rows(filter, image.height, size.height, window.top, result.height);
  const size_t length = static_cast<size_t>(result.width) * result.channels;
  if (filter_name == torch_bilinear) {
    resample_unrounded(
        image, {columns.as_weights(), rows.as_weights()},
        [&](int y, const float* levels) { round_levels(levels, length, result.row(y)); });
    return result;
  }

  StripResampler strips(image, std::move(columns));
  const int top = rows.front().first;
  const int height = rows.back().first + static_cast<int>(rows.back().weights.size()) - top;
  const size_t stride = whole_lanes(length);
  std::vector<uint8_t> narrow(height * stride);
  for (int y = 0; y < height; y += lanes)
    strips.resample(top + y, std::min<int>(lanes, height - y), &narrow[y * stride], stride);

  std::vector<uint8_t> line(stride);
  for (int y = 0; y < result.height; ++y) {
    mix_lines(&narrow[(rows[y].first - top) * stride], stride, rows[y].weights, line.data());
    std::copy_n(line.data(), length, result.row(y));
  }
  return result;
}

Image resize(const Image& image, Size size, std::string_view filter) {
  return resize(image, size, {0, 0, size}, filter);
}

Resampling plan_resize(Size image, Size size, Window window, std::string_view filter_name) {
  using enum Resampling::Rounding;
  const Filter& filter = filter_named(filter_name);
  return {Axis(filter, image.width, size.width, window.left, window.size.width).as_weights(),
          Axis(filter, image.height, size.height, window.top, window.size.height).as_weights(),
          filter_name == torch_bilinear ? at_the_end : after_each_pass};
}

Image shrink(const Image& image, int longest_side) {
  const double scale =
      std::min(1.0, static_cast<double>(longest_side) / std::max(image.width, image.height));
  const auto scaled = [&](int side) { return std::max(1, static_cast<int>(side * scale)); };
  return resize(image, {scaled(image.width), scaled(image.height)}, "bilinear");
}

}  // namespace headroom
