#pragma once

#include "tasks/scorer.h"

namespace headroom {

// Keeps the first speech for the report, and writes all of it as a SpeechDataset, for the user and
// for the recognizer that judges it.
std::unique_ptr<Scorer> make_speech_scorer(ScorerSetup setup);

}  // namespace headroom
