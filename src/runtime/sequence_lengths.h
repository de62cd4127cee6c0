// A graph of sequences costs what its length does. On a GPU, launching the kernels of a short one
// takes longer than they run, so it is padded to one of a few lengths that have a CUDA graph each.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace headroom {

// A graph is timed and converted at this length when no sample gives one.
inline constexpr int64_t usual_sequence_length = 128;

// Returns the lengths that are worth a CUDA graph, from the shortest.
inline std::vector<int64_t> lengths_to_capture(int64_t batch, int64_t longest) {
  constexpr int64_t shortest = 32;
  constexpr int64_t most_captured_tokens = 256;
  // Each capture has working memory of its own, which is enough for the longest sequences.
  constexpr int64_t most_tokens = 4096;
  std::vector<int64_t> lengths;
  for (int64_t length = shortest;
       length * batch <= most_captured_tokens && length < 2 * std::max(longest, shortest) &&
       longest * batch <= most_tokens;
       length *= 2)
    lengths.push_back(std::min(length, longest));
  return lengths;
}

// Returns the length to which a GPU's batch is padded, if its longest sequence has `length`.
inline int64_t padded_length(int64_t length, int64_t batch, int64_t longest) {
  // Some runtimes prepare kernels for each new shape.
  constexpr int64_t step = 32;
  for (const int64_t captured : lengths_to_capture(batch, longest)) {
    if (captured >= length) return captured;
  }
  return std::min((length + step - 1) / step * step, longest);
}

}  // namespace headroom
