#pragma once

#include <span>

#include "media/image/plane.h"
#include "media/objects/object.h"

namespace headroom {

// Says how a peak is placed between the cells.
enum class Refinement {
  // The peak moves a quarter of a cell towards the higher neighbour.
  quarter,
  // It takes one Newton step on the logarithm of the blurred map.
  dark,
  // It does the same with the narrower differences of Unbiased Data Processing.
  udp,
};

// Returns the first of the greatest values. Values that are not numbers are passed over.
size_t index_of_greatest(std::span<const float> values);

// Returns the peak in cells as MMPose's codecs find it, or -1, -1 if no cell is above 0. The map's
// rows are contiguous. `blur_kernel` is odd, and at least 11.
Keypoint find_peak(PlaneView map, Refinement refinement, int blur_kernel);

}  // namespace headroom
