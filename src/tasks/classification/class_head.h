#pragma once

#include "base/parameters.h"
#include "tasks/pipeline.h"

namespace headroom {

// These are class_names, class_names_file, label_offset and output_name.
ParameterSpecs class_parameters();
// A task that declares this also takes a model with one score for each sample.
ParameterSpec activation_parameter();

// Reads a classifier's scores, whatever kind of input it takes.
class ClassHead {
 public:
  // Refuses outputs that hold no row of two or more scores for each sample.
  ClassHead(const Parameters& parameters, std::span<const Tensor> outputs, int64_t batch);

  const Legend& legend() const { return legend_; }
  // The response gives the best five classes, and for a scorer the probability of every class.
  Response respond(const Tensors& outputs, int64_t slot) const;

 private:
  Tensor probabilities(const Tensor& scores, int64_t slot) const;

  Text activation_;
  size_t output_ = 0;
  Legend legend_;
};

}  // namespace headroom
