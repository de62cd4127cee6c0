#pragma once

#include "tasks/generative_pipeline.h"

namespace headroom {

// Continues a text greedily. In a benchmark it also runs llama-bench's tests, and scores a text.
std::unique_ptr<Pipeline> make_language_pipeline(const Parameters& parameters);

}  // namespace headroom
