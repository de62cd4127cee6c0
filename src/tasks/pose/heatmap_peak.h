#pragma once

#include <span>

#include "headroom/kernel_arguments.h"
#include "media/image/plane.h"
#include "media/objects/object.h"

namespace headroom {

// Says how a peak is placed between the cells.
enum class PeakRefinement {
  // The peak moves a quarter of a cell towards the higher neighbour.
  quarter,
  // It takes one Newton step on the logarithm of the blurred map.
  dark,
  // It does the same with the narrower differences of Unbiased Data Processing.
  udp,
};

// Passes over values that are not numbers. Here and below, the map's rows are contiguous.
HeadroomPeak peak_of(PlaneView map);

// These return the peak in cells as MMPose's codecs find it, or -1, -1 if no cell is above 0.
// `blur_kernel` is odd, and at least 11.
Keypoint quarter_peak(const HeadroomPeak& peak, Size map);
Keypoint find_peak(PlaneView map, PeakRefinement refinement, int blur_kernel);

}  // namespace headroom
