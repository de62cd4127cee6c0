#include "media/image/levels.h"

#include "media/image/vectorized.h"

namespace headroom {

HEADROOM_VECTORIZED void spread_levels(const uint8_t* pixels, int count,
                                       const std::array<LevelRow, 3>& rows) {
  const auto [red, green, blue] = rows;
  for (int x = 0; x < count; ++x, pixels += 3) {
    const std::array<float, 3> levels = {static_cast<float>(pixels[0]),
                                         static_cast<float>(pixels[1]),
                                         static_cast<float>(pixels[2])};
    red.values[x] = levels[0] * red.scale + red.offset;
    green.values[x] = levels[1] * green.scale + green.offset;
    blue.values[x] = levels[2] * blue.scale + blue.offset;
  }
}

HEADROOM_VECTORIZED void scale_channel(const float* levels, int count, bool is_colour,
                                       LevelRow row) {
  for (ptrdiff_t x = 0; x < count; ++x)
    row.values[x] = levels[is_colour ? 3 * x : x] * row.scale + row.offset;
}

}  // namespace headroom
