#pragma once

#include <span>

#include "media/image/plane.h"
#include "media/objects/object.h"

namespace headroom {

// How a peak is placed between the cells.
enum class Refinement {
  // A quarter of a cell towards the higher neighbour.
  quarter,
  // One Newton step on the logarithm of the blurred map.
  dark,
  // The same with the narrower differences of Unbiased Data Processing.
  udp,
};

// The first of the greatest. Values that are not numbers are passed over.
size_t index_of_greatest(std::span<const float> values);

// In cells, as MMPose's codecs find it; at -1, -1 if no cell is above 0. The map's rows are
// contiguous. `blur_kernel` is odd, and at least 11.
Keypoint find_peak(PlaneView map, Refinement refinement, int blur_kernel);

}  // namespace headroom
