// Searches for the likeliest text as transformers does, with a length penalty of 1 and no early
// stopping. With one beam it is the greedy search.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace headroom {

struct Beam {
  std::vector<int64_t> tokens = {};
  // This is the sum of the tokens' log probabilities.
  float score = 0;
  // The beam continues the one that was at this place before the last step.
  size_t parent = 0;
};

// A token that may follow the beam at a place, with its log probability.
struct Continuation {
  size_t beam = 0;
  int64_t token = 0;
  float score = 0;
};

class BeamSearch {
 public:
  BeamSearch(size_t width, int64_t end_token, size_t most_tokens)
      : width_(width), end_token_(end_token), most_tokens_(most_tokens) {}

  // These go on, and the likeliest comes first. There are none once the search has ended.
  const std::vector<Beam>& beams() const { return beams_; }
  // Each beam needs its `width + 1` likeliest continuations among these.
  void advance(std::vector<Continuation> continuations);
  // Returns the best of the finished texts, without the end token.
  const std::vector<int64_t>& text() const { return finished_.at(0).tokens; }

 private:
  size_t width_;
  int64_t end_token_;
  size_t most_tokens_;
  std::vector<Beam> beams_{1};
  // The score of these is the mean over their tokens, and the best comes first.
  std::vector<Beam> finished_;
};

}  // namespace headroom
