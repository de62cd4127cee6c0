#pragma once

#include "tasks/generative_pipeline.h"
#include "tasks/scorer.h"

namespace headroom {

// Draws a picture for each prompt, with the benchmark's seed for the first and then the next ones.
// A benchmark's quality is the distance from the same pictures in a wider precision.
std::unique_ptr<Pipeline> make_diffusion_pipeline(const Parameters& parameters);
// Keeps the pictures for the report, and writes them where the user asked.
std::unique_ptr<Scorer> make_picture_scorer(ScorerSetup setup);

}  // namespace headroom
