// This is OpenCV's resampling, which does not antialias. Detectors and pose models are trained on
// it.
#pragma once

#include "media/image/resize.h"

namespace headroom {

inline constexpr const char* opencv_linear = "opencv_linear";
inline constexpr const char* opencv_cubic = "opencv_cubic";

// The result is within one level of OpenCV, whose own rounding depends on the CPU.
Image resize_as_opencv(const Image& image, Size size, Window window, bool cubic);

// This is the linear filter with no rounding to 8 bits.
inline constexpr const char* opencv_float = "opencv_float";

// Returns the weights for any of the three filters.
Resampling plan_opencv_resize(Size image, Size size, Window window, std::string_view filter);

}  // namespace headroom
