// Some models take each picture at a size of its own, which a compiler has to be told about.
#pragma once

#include "base/progress.h"
#include "measure/job.h"

namespace headroom {

struct ShapeRange {
  Shape least;
  Shape most;
};

// Tells whether the preprocessing scales pictures, and so bounds the size of those not yet seen.
bool has_bounded_size(const Job& job);

// Returns the shapes that the dataset's pictures are fed at, and with `any_picture` those of usual
// cameras too.
ShapeRange range_of_shapes(const Job& job, const std::vector<TensorSpec>& declared,
                           bool any_picture, Progress& progress);

// Returns the height and width that are timed, if each picture is fed at a size of its own.
std::optional<Shape> varying_size(const Job& job, const std::vector<TensorSpec>& declared);

}  // namespace headroom
