#include "probe/formats.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

namespace headroom::plugin {
namespace {

constexpr std::array<Format, 8> formats = {{{"fp32", "f32", 0, 32, 8, 23},
                                            {"tf32", "tf32", 0, 32, 8, 10},
                                            {"fp16", "f16", 2, 16, 5, 10},
                                            {"bf16", "bf16", 14, 16, 8, 7},
                                            {"fp8", "e4m3", 28, 8, 4, 3},
                                            {"fp4", "e2m1", 33, 4, 2, 1},
                                            {"int8", "s8", 3, 8, 0, 0},
                                            {"int32", "s32", 10, 32, 0, 0}}};

int bias_of(const Format& format) { return (1 << (format.exponent_bits - 1)) - 1; }

// Floats get a random sign and mantissa, and one of four exponents, up to that of 1.
uint32_t random_code(const Format& format, std::mt19937& random) {
  const auto bits = static_cast<uint32_t>(random());
  if (format.bits <= 4 || format.is_integer()) return bits >> (32 - format.bits);
  const int field = format.bits - 1 - format.exponent_bits;
  const uint32_t mantissa = bits % (1U << format.mantissa_bits) << (field - format.mantissa_bits);
  return (bits >> 31U) << (format.bits - 1) | (bias_of(format) - (bits >> 29U) % 4) << field |
         mantissa;
}

// Of every four, two are kept. TF32 keeps one of two, and FP4 two pairs of four pairs.
bool is_kept(const Format& format, size_t index, uint32_t choice) {
  constexpr std::array<unsigned, 6> masks = {0b0101, 0b1010, 0b1001, 0b0110, 0b0011, 0b1100};
  const size_t place = (format.bits == 4 ? index / 2 : index) % 4;
  return (masks[choice % (format.bits == 32 ? 4 : 6)] >> place & 1U) != 0;
}

}  // namespace

double Format::decode(uint32_t code) const {
  if (is_integer()) return static_cast<int32_t>(code << (32 - bits)) >> (32 - bits);
  const int field = bits - 1 - exponent_bits;
  const auto exponent = static_cast<int>((code >> field) % (1U << exponent_bits));
  const double fraction = std::ldexp(code % (1U << field), -field) + (exponent > 0 ? 1 : 0);
  const double magnitude = std::ldexp(fraction, std::max(exponent, 1) - bias_of(*this));
  return (code >> (bits - 1)) % 2 != 0 ? -magnitude : magnitude;
}

const Format& format_named(std::string_view name) {
  const auto* found = std::ranges::find(formats, name, &Format::name);
  if (found == formats.end()) throw std::runtime_error("there is no format " + std::string(name));
  return *found;
}

RandomValues::RandomValues(const Format& format, size_t count, uint32_t seed, bool sparse)
    : values_(count), bytes_(count * format.bits / 8) {
  std::mt19937 random(seed);
  uint32_t choice = 0;
  for (size_t i = 0; i < count; ++i) {
    if (i % (format.bits == 4 ? 8 : 4) == 0) choice = random();
    const uint32_t code = !sparse || is_kept(format, i, choice) ? random_code(format, random) : 0;
    values_[i] = static_cast<float>(format.decode(code));
    for (int bit = 0; bit < format.bits; bit += 8) {
      const size_t at = i * format.bits + bit;
      bytes_[at / 8] |= static_cast<uint8_t>(code >> bit << at % 8);
    }
  }
}

void check_result(std::span<const double> found, std::span<const double> expected,
                  double tolerance) {
  double error = 0;
  double size = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    error += (found[i] - expected[i]) * (found[i] - expected[i]);
    size += expected[i] * expected[i];
  }
  if (error <= tolerance * tolerance * size) return;
  throw WrongResult("its result is off by " + std::to_string(100 * std::sqrt(error / size)) + "%");
}

}  // namespace headroom::plugin
