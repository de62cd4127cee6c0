// Makes the shapes and the calibration samples for an optimizer, as a benchmark makes its inputs.
#pragma once

#include "measure/job.h"
#include "optimize/step.h"

namespace headroom {

// `job` is the original's, at the batch size that the step is to see.
Examples make_examples(const Job& job, const std::vector<TensorSpec>& declared, const Step& step,
                       Progress& progress);

// Returns the examples of a graph beside the main one. Its shapes are those of `alone`, which runs
// only that graph, and its samples are what the pipeline of `whole` really feeds it.
Examples make_side_examples(const Job& whole, const std::string& graph, const Job& alone,
                            const std::vector<TensorSpec>& declared, const Step& step,
                            Progress& progress);

// Fails if the scenario names no real samples to calibrate on. It needs no model, so it can come
// before a long export.
void check_calibration_source(const Block& model_wrapper, const std::optional<Block>& dataset,
                              const Parameters& benchmark);

// If calibration has no other data than what is scored, this takes a part away from that.
void hold_out_calibration(std::optional<Block>& dataset, const Parameters& benchmark,
                          Progress& progress);

}  // namespace headroom
