// IEEE half precision, for which g++ 11 has no type on x86-64. Scaling by 2^112 moves between the
// two exponent biases, and leaves subnormal numbers to the hardware.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

namespace headroom {

inline constexpr float float16_max = 65504;
inline constexpr float float16_min_normal = 0x1p-14F;
inline constexpr float float16_min_subnormal = 0x1p-24F;

inline uint32_t shift_rounding_to_even(uint32_t bits, uint32_t shift) {
  return (bits + (1U << (shift - 1)) - 1 + ((bits >> shift) & 1U)) >> shift;
}

inline float from_float16(uint16_t half) {
  const uint32_t shifted = (half & 0x7fffU) << 13U;
  const float magnitude = shifted >= 0x0f800000U ? std::bit_cast<float>(shifted | 0x7f800000U)
                                                 : std::bit_cast<float>(shifted) * 0x1p112F;
  return std::bit_cast<float>(std::bit_cast<uint32_t>(magnitude) | ((half & 0x8000U) << 16U));
}

// Rounds to the nearest value. A value that is too large becomes infinite.
inline uint16_t to_float16(float value) {
  const float magnitude = std::abs(value);
  uint32_t half = 0x7e00U;
  if (magnitude < float16_min_normal) {
    half = static_cast<uint32_t>(std::nearbyint(magnitude * 0x1p24F));
  } else if (!std::isnan(magnitude)) {
    const auto rebiased = std::bit_cast<uint32_t>(magnitude * 0x1p-112F);
    half = std::min(shift_rounding_to_even(rebiased, 13), 0x7c00U);
  }
  return static_cast<uint16_t>(half | ((std::bit_cast<uint32_t>(value) >> 16U) & 0x8000U));
}

}  // namespace headroom
