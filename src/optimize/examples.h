// Makes the shapes and the calibration samples for an optimizer, as a benchmark makes its inputs.
#pragma once

#include "measure/job.h"
#include "optimize/step.h"
#include "tasks/task_type.h"

namespace headroom {

// Names a graph beside the main one, which gets the samples that the model's pipeline feeds it.
struct SideGraph {
  std::string name;
  Job model;
  std::vector<TensorSpec> main_inputs;
};

// `job` runs the original of one graph at the batch size that the step is to see.
Examples make_examples(const Job& job, const std::vector<TensorSpec>& declared, const Step& step,
                       Progress& progress, const std::optional<SideGraph>& side = {});

// Returns the inputs' shapes at each point of a sweep over the batch sizes and the named axes.
std::vector<std::vector<Shape>> swept_shapes(Job job, const Examples& examples,
                                             const Shape& batches);

// Returns a length that holds every sequence that will be fed, if each has a length of its own.
Count longest_sequence(const Job& job, const std::vector<TensorSpec>& declared, bool is_served);

// Fails if the scenario names no real samples to calibrate on. It needs no model, so it can come
// before a long export.
void check_calibration_source(const Block& model_wrapper, const std::optional<Block>& dataset,
                              const Parameters& benchmark);

// If calibration has no other data than what is scored, this takes a part away from that.
void hold_out_calibration(std::optional<Block>& dataset, const Parameters& benchmark,
                          Progress& progress);

// Tells whether the preprocessing scales pictures, and so bounds the size of those not yet seen.
bool has_bounded_size(const Job& job);

// Some models take each picture at a size of its own, which a compiler has to be told about. This
// returns the shapes for the dataset's pictures and for the `coming` widths and heights, and with
// `any_picture` for usual cameras too. The usual shape is the one that all coming pictures have, or
// with none of those all of the dataset's. It is empty if they differ.
ShapeRange range_of_shapes(Job job, const std::vector<TensorSpec>& declared, bool any_picture,
                           std::span<const std::array<int, 2>> coming, Progress& progress);

// Returns the height and width that are timed, if each picture is fed at a size of its own.
std::optional<Shape> varying_size(Job job, const std::vector<TensorSpec>& declared);

}  // namespace headroom
