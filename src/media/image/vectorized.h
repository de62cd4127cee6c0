// A loop over pixels has one source. The compiler makes NEON of it on Arm, and on x86-64 both AVX2
// and SSE2, between which the loader chooses. Its file must be in the list in src/CMakeLists.txt.
#pragma once

#include <cstddef>
#include <cstring>

// A function with this mark must not throw, since GCC takes the loader's choice not to. Clang
// refuses the mark, and ThreadSanitizer is not yet ready when the loader chooses.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define HEADROOM_VECTORIZED [[gnu::target_clones("avx2", "default"), gnu::flatten]]
#else
#define HEADROOM_VECTORIZED
#endif

namespace headroom {

// This many sums side by side fill a few vector registers, and stay in them.
inline constexpr size_t lanes = 32;

constexpr size_t whole_lanes(size_t count) { return (count + lanes - 1) / lanes * lanes; }

// Both machines have this vector. It serves where the compiler would not reorder a sum or a search.
using FourFloats [[gnu::vector_size(16)]] = float;

inline FourFloats load_four(const float* values) {
  FourFloats four;
  std::memcpy(&four, values, sizeof four);
  return four;
}

}  // namespace headroom
