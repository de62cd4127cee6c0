// Number formats, random operands in them, and the comparison of a result with its reference.
#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace headroom::plugin {

// A kernel's speed does not count.
struct WrongResult : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Format {
  std::string_view name;
  std::string_view ptx;
  int cuda_type;  // As in library_types.h.
  int bits;
  int exponent_bits;  // 0 for an integer.
  int mantissa_bits;

  bool is_integer() const { return exponent_bits == 0; }
  double decode(uint32_t code) const;
};

const Format& format_named(std::string_view name);

// Random elements, packed as the device reads them. Zeros or small integers would draw less power
// and run faster than real data does.
class RandomValues {
 public:
  // With `sparse`, half of every four are zero, in the pattern that tensor cores need.
  RandomValues(const Format& format, size_t count, uint32_t seed, bool sparse = false);

  // They repeat past the end.
  double operator[](size_t index) const { return values_[index % values_.size()]; }
  std::span<const uint8_t> bytes() const { return bytes_; }

 private:
  std::vector<float> values_;
  std::vector<uint8_t> bytes_;
};

// Throws WrongResult unless |found - expected| is within `tolerance` of |expected|.
void check_result(std::span<const double> found, std::span<const double> expected,
                  double tolerance);

}  // namespace headroom::plugin
