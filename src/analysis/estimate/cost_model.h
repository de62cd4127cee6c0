// Predicts a model's time on a GPU that it has not run on. docs/internals/prediction.md gives the
// method, and `./dev bench prediction` fits the constants in costs.yml.
#pragma once

#include "model/onnx/work.h"
#include "record/language.h"
#include "record/platform.h"
#include "record/roofline.h"

namespace headroom {

// Holds what was measured on a board, beside what was predicted for it.
struct Refinement {
  // A probe reached these shares of the FP16 peak and of the bandwidth.
  Number peak_share;
  Number bandwidth_share;
  // Each is a model's measured time divided by its prediction.
  std::map<std::string, double> run_ratios;
};

// A language model's first token is predicted for a prompt of this length.
inline constexpr int64_t predicted_prompt_tokens = 512;

// Tells whether the platform's clocks, SMs and bandwidth are known in its mode.
bool can_predict(const PlatformInfo& platform);

// Returns the platform in the fastest of its modes.
PlatformInfo in_fastest_mode(PlatformInfo platform);

// These two set the line's expected time, its range and its doubts, if `can_predict`. The first is
// for TensorRT. The second is for one sequence in a well-tuned runtime, with the model's context
// half full.
void predict_graph(const GraphWork& work, int64_t batch, const PlatformInfo& platform,
                   const Refinement& refinement, Roofline& line);
void predict_tokens(const LanguageModel& model, const PlatformInfo& platform,
                    const Refinement& refinement, Roofline& line);

}  // namespace headroom
