// Tells whether an optimized model still gives the original's outputs and answers.
#pragma once

#include "measure/evaluation.h"

namespace headroom {

// Compares the outputs, the answers and the scores of two models of one graph.
Fidelity compare_outputs(const Evaluation& original, const Evaluation& optimized);

// Compares one graph of several. `replayed` was fed the inputs that this graph had in the original,
// so that no other graph's errors count against it.
Fidelity compare_graph(const Evaluation& original, const std::string& graph,
                       const Evaluation& replayed);
// Joins such comparisons with the answers and the scores of the whole model.
Fidelity compare_graphs(const Evaluation& original, const Evaluation& optimized,
                        const std::map<std::string, Fidelity>& graphs);

// Sets the change in the task's score, if both Records have the same kind on as many samples.
void compare_scores(const Record& original, const Record& optimized, Fidelity& fidelity);

}  // namespace headroom
