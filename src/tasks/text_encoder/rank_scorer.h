#pragma once

#include "tasks/scorer.h"

namespace headroom {

// An embedder gives the cosine of a pair's two embeddings under this name.
inline constexpr const char* similarity_value = "similarity";

// Correlates a dataset's scores with the model's, which are the `similarity_value` or else the
// score of its one class. It also saves embeddings as predictions. The Record calls the task
// `task`.
std::unique_ptr<Scorer> make_rank_scorer(ScorerSetup setup, std::string task);

}  // namespace headroom
