#pragma once

#include "tasks/scorer.h"

namespace headroom {

// Gives F1 over whole entities, as seqeval does. A tagger's `evaluated_value` has a row for each
// token, with its first character, its end and its tag's number.
std::unique_ptr<Scorer> make_entity_scorer(ScorerSetup setup);

}  // namespace headroom
