// Makes the tensors inside two forms of one ONNX graph into outputs, so that they can be compared.
#pragma once

#include "model/onnx/work.h"
#include "record/comparison.h"
#include "tasks/model_setup.h"

namespace headroom {

// Changes a setup so that it takes its last ONNX graph to its runtime, bare and with no samples.
void start_from_graph(ModelSetup& setup);
std::vector<TensorSpec> inputs_of_graph(const fs::path& graph);

// Returns the layers of `graph` whose float results `other` has too, in the order in which they
// run. Layers that only move values are left out, and very many are thinned out.
std::vector<LayerWork> shared_layers(const fs::path& graph, const fs::path& other,
                                     const std::vector<Tensor>& inputs);

// Writes the graph with one further output for each layer, after its own. A result that is
// quantized at once is shown as its readers see it, and a large one by a part of its values.
void expose_layers(const fs::path& graph, std::span<const LayerWork> layers,
                   const fs::path& target);

// The two must have the same size.
LayerDifference difference_between(const Tensor& expected, const Tensor& found);

// Returns the layer at which the error begins that reaches the outputs, or null if none does.
const LayerDifference* find_parting(std::span<const LayerDifference> layers, double output_error);
// Two results whose relative error is below this count as the same.
inline constexpr double parting_error = 0.01;

}  // namespace headroom
