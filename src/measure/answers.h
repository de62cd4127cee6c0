// A check keeps a task's answers, so that another model's can be held against them.
#pragma once

#include "base/files.h"
#include "base/json.h"
#include "tasks/result.h"

namespace headroom {

struct Answers {
  ResultKind kind = ResultKind::classes;
  DepthKind depth_kind = DepthKind::metric;
  // There is one for each sample, or none if the model has no task or its weights are random.
  std::vector<Result> results;
  // These are the transcripts of a model that writes one for each sample.
  Texts texts = {};
  // This is the least score of any object, which shows where the model or its decoder cuts its
  // lists off.
  double least_score = 1;

  // Keeps a bounded number, without faint objects and with depth at a low resolution.
  void add(const Result& result);
};

void to_json(Json& json, const Answers& value);
void from_json(const Json& json, Answers& value);

}  // namespace headroom
