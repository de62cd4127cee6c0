#include "hardware/probe/cpu_kernels.h"

#include <cstring>

#include "base/error.h"

namespace headroom {
namespace {

template <typename Element, size_t bytes>
struct VectorOf {
  typedef Element Type __attribute__((vector_size(bytes)));
};

// The build lets the compiler fuse the multiplication and the addition in this file. There are
// enough independent sums to fill the pipelines, and no more than the registers hold.
template <size_t bytes, size_t chains>
[[gnu::always_inline]] inline double multiply_add_with(int rounds) {
  using Vector = typename VectorOf<float, bytes>::Type;
  constexpr size_t lanes = bytes / sizeof(float);
  volatile float hidden_one = 1;
  const Vector factor = Vector{} + hidden_one;
  Vector sums[chains];
#pragma GCC unroll 24
  for (size_t chain = 0; chain < chains; ++chain) sums[chain] = factor * static_cast<float>(chain);
  for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 24
    for (size_t chain = 0; chain < chains; ++chain) sums[chain] = sums[chain] * factor + factor;
  }
  Vector total{};
#pragma GCC unroll 24
  for (size_t chain = 0; chain < chains; ++chain) total += sums[chain];
  double sum = 0;
  for (size_t lane = 0; lane < lanes; ++lane) sum += total[lane];
  ensure(sum == lanes * chains * (rounds + (chains - 1) / 2.0),
         "the CPU's multiply-adds to add up");
  return 2.0 * lanes * chains * rounds;
}

template <size_t bytes>
[[gnu::always_inline]] inline uint64_t read_with(std::span<const uint64_t> words) {
  using Vector = typename VectorOf<uint64_t, bytes>::Type;
  constexpr size_t lanes = bytes / sizeof(uint64_t);
  Vector sums{};
  const size_t count = words.size();
#pragma GCC unroll 4
  for (size_t at = 0; at < count; at += lanes) {
    Vector loaded;
    std::memcpy(&loaded, words.data() + at, bytes);
    sums += loaded;
  }
  uint64_t sum = 0;
  for (size_t lane = 0; lane < lanes; ++lane) sum += sums[lane];
  return sum;
}

struct Kernels {
  const char* instructions;
  double (*multiply_add)(int);
  uint64_t (*read)(std::span<const uint64_t>);
};

#if defined(__x86_64__)

[[gnu::target("avx512f")]] double multiply_add_512(int rounds) {
  return multiply_add_with<64, 16>(rounds);
}
[[gnu::target("avx512f")]] uint64_t read_512(std::span<const uint64_t> words) {
  return read_with<64>(words);
}
[[gnu::target("avx2,fma")]] double multiply_add_256(int rounds) {
  return multiply_add_with<32, 12>(rounds);
}
[[gnu::target("avx2")]] uint64_t read_256(std::span<const uint64_t> words) {
  return read_with<32>(words);
}

Kernels best_kernels() {
  if (__builtin_cpu_supports("avx512f")) return {"AVX-512", multiply_add_512, read_512};
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return {"AVX2", multiply_add_256, read_256};
  return {"SSE2", [](int rounds) { return multiply_add_with<16, 12>(rounds); },
          [](std::span<const uint64_t> words) { return read_with<16>(words); }};
}

// From a register: some cores fold additions of constants together.
#define HEADROOM_ADD "add %1, %0"

#else

// NEON's multiply-add accumulates into its addend, so the sum must be that operand or each step
// would need a copy as well.
double multiply_add_neon(int rounds) {
  using Vector = VectorOf<float, 16>::Type;
  constexpr size_t chains = 20;
  const Vector one = Vector{} + 1.0F;
  Vector sums[chains] = {};
  for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 24
    for (size_t chain = 0; chain < chains; ++chain)
      asm volatile("fmla %0.4s, %1.4s, %1.4s" : "+w"(sums[chain]) : "w"(one));
  }
  Vector total{};
#pragma GCC unroll 24
  for (size_t chain = 0; chain < chains; ++chain) total += sums[chain];
  ensure(double{total[0]} + total[1] + total[2] + total[3] == 4.0 * chains * rounds,
         "the CPU's multiply-adds to add up");
  return 8.0 * chains * rounds;
}

Kernels best_kernels() {
  return {"NEON", multiply_add_neon,
          [](std::span<const uint64_t> words) { return read_with<16>(words); }};
}

#define HEADROOM_ADD "add %0, %0, %1"

#endif

}  // namespace

void spend_cycles(int64_t cycles) {
  constexpr int64_t at_a_time = 100;
  int64_t sum = 0;
  for (int64_t done = 0; done < cycles; done += at_a_time) {
    asm volatile(".rept 100\n" HEADROOM_ADD "\n.endr" : "+&r"(sum) : "r"(cycles));
  }
  ensure(sum == cycles * cycles, "the CPU's additions to add up");
}

std::string vector_instructions() { return best_kernels().instructions; }
double multiply_add(int rounds) { return best_kernels().multiply_add(rounds); }

void read_counting_words(std::span<const uint64_t> words, uint64_t first) {
  const uint64_t expected = words.size() / 2 * (2 * first + words.size() - 1);
  ensure(best_kernels().read(words) == expected, "the memory to hold what was written");
}

}  // namespace headroom
