// What a task made of each sample of a check, kept so that another model's can be held against it.
#pragma once

#include "base/files.h"
#include "record/optimization.h"
#include "tasks/result.h"

namespace headroom {

struct Answers {
  ResultKind kind = ResultKind::classes;
  DepthKind depth_kind = DepthKind::metric;
  // There is one for each sample, or none if the model has no task or its weights are random.
  std::vector<Result> results;
  // The least score of any object, which shows where the model or its decoder cuts its lists off.
  double least_score = 1;

  // Keeps a bounded number, without faint objects and with depth at a low resolution.
  void add(const Result& result);
};

void to_json(Json& json, const Answers& value);
void from_json(const Json& json, Answers& value);

// Sets the fidelity's AnswerChanges, and for classes its agreement. Both are of the same samples.
void compare_answers(const Answers& original, const Answers& optimized, Fidelity& fidelity);

// Whether rounding cannot take an object out of a list of `count` whose last score is `last`.
// `least_score` is the least in any of the model's lists.
bool is_safe_from_cut(double score, size_t count, double last, double least_score);
// An object must score this much for its loss to count.
inline constexpr double clear_score = 0.3;

}  // namespace headroom
