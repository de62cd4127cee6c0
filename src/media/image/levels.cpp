#include "media/image/levels.h"

namespace headroom {

// Before AVX2, x86-64 cannot be relied on to pick every third byte of a vector.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
[[gnu::target_clones("avx2", "default")]]
#endif
void spread_levels(const uint8_t* pixels, int count, const std::array<LevelRow, 3>& rows) {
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

}  // namespace headroom
