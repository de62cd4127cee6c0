// These loops keep one CPU core at its limit. Each checks its own result.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace headroom {

// Runs a chain of additions that each wait for the last, so that it takes this many cycles: a
// multiple of 100.
void spend_cycles(int64_t cycles);

// Returns the widest set that this CPU has, such as "AVX2".
std::string vector_instructions();
// Returns the floating-point operations that it did.
double multiply_add(int rounds);

// The words must count up from `first`, and their number must be a multiple of eight.
void read_counting_words(std::span<const uint64_t> words, uint64_t first);

}  // namespace headroom
