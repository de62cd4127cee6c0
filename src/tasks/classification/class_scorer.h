#pragma once

#include "tasks/scorer.h"

namespace headroom {

// Scores the classes that a ClassHead gives by top-1, top-5, precision, recall and F1. It refuses a
// dataset whose labels cannot be matched with the model's classes for sure.
std::unique_ptr<Scorer> make_class_scorer(ScorerSetup setup);

}  // namespace headroom
