// Scores a language model's predictions of a text, by themselves and against a reference model's.
#pragma once

#include <span>

#include "record/quality.h"

namespace headroom {

// Holds what a model expects of one token, without the many that it finds all but impossible.
struct Expectation {
  struct Entry {
    int32_t token = 0;
    float log_probability = 0;
  };
  // This is of the token that really came.
  double log_probability = 0;
  std::vector<Entry> likely;
};

Expectation expectation_of(std::span<const float> logits, int32_t truth);

class PerplexityTally {
 public:
  void add(std::span<const float> logits, int32_t truth, const Expectation* reference);
  int64_t count() const { return std::ssize(surprises_) + non_finite_count_; }
  // Neighbouring tokens are alike, so the intervals are over this many stretches of the text.
  void report(size_t stretches, Quality& quality) const;

 private:
  std::vector<double> surprises_;
  std::vector<double> reference_surprises_;
  std::vector<double> divergences_;
  int64_t same_count_ = 0;
  int64_t non_finite_count_ = 0;
};

}  // namespace headroom
