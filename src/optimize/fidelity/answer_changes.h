// Compares what a task made of the original's outputs with what it made of the optimized model's.
#pragma once

#include "measure/answers.h"
#include "record/optimization.h"

namespace headroom {

// Sets the fidelity's AnswerChanges, and for classes its agreement. Both are of the same samples.
void compare_answers(const Answers& original, const Answers& optimized, Fidelity& fidelity);

// Tells whether rounding cannot take an object out of a list of `count` whose last score is `last`.
// `least_score` is the least in any of the model's lists.
bool is_safe_from_cut(double score, size_t count, double last, double least_score);
// An object must score this much for its loss to count.
inline constexpr double clear_score = 0.3;

}  // namespace headroom
