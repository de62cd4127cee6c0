#include "flow/nodes/playback.h"
#include "flow/nodes/types.h"
#include "media/image/drawing.h"

namespace headroom::flow {
namespace {

constexpr int bar_count = 8;

// Colour bars, and a white square that crosses them in a hundred frames.
void draw_pattern(const NodeSetup& setup, const Emit& emit) {
  const auto [width, height] = size_in(setup.parameters).value();
  Image bars(width, height, 3);
  for (int x = 0; x < width; ++x)
    std::ranges::copy(palette(x * bar_count / width), bars.row(0) + size_t{3} * x);
  for (int y = 1; y < height; ++y) std::copy_n(bars.row(0), 3 * width, bars.row(y));

  const int side = std::max(1, std::min(width, height) / 4);
  const auto count = setup.parameters.find<int64_t>("count").value_or(INT64_MAX);
  for (int64_t number = 0; number < count; ++number) {
    Image image = bars;
    const int64_t left = number % 100 * (width - side) / 99;
    for (int y = 0; y < side; ++y)
      std::fill_n(image.row((height - side) / 2 + y) + 3 * left, 3 * side, 255);
    if (!emit(frame_of(std::move(image)))) return;
  }
}

}  // namespace

NodeType pattern_source() {
  NodeType type =
      recording({"TestPattern",
                 "Colour bars with a moving square, at 30 frames a second.",
                 {side_parameter("width", "In pixels.", 1280),
                  side_parameter("height", "In pixels.", 720),
                  {"count", ValueType::integer, "It ends after this many frames.", at_least(1)}}},
                draw_pattern);
  find_in(type.parameters, "realtime", &ParameterSpec::name)->default_value = true;
  type.frame_sizes = [](const Parameters& parameters, const auto&) {
    return std::vector{size_in(parameters).value()};
  };
  return type;
}

}  // namespace headroom::flow
