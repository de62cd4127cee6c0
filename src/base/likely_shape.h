#pragma once

#include "base/tensor.h"

namespace headroom {

// The declared shape, with open axes as in the example. An engine has both.
inline std::optional<Shape> likely_shape(const TensorSpec& spec) {
  if (!spec.shape || !spec.example_shape || spec.shape->size() != spec.example_shape->size())
    return spec.shape ? spec.shape : spec.example_shape;
  Shape shape = *spec.shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] < 0) shape[axis] = spec.example_shape->at(axis);
  }
  return shape;
}

}  // namespace headroom
