// This is OpenCV's resampling, which does not antialias. Detectors and pose models are trained on
// it.
#pragma once

#include <span>

#include "media/image/resize.h"

namespace headroom {

inline constexpr const char* opencv_linear = "opencv_linear";
inline constexpr const char* opencv_cubic = "opencv_cubic";

// The result is within one level of OpenCV, whose own rounding depends on the CPU.
Image resize_as_opencv(const Image& image, Size size, Window window, bool cubic);

inline constexpr const char* opencv_float = "opencv_float";

// Applies the linear filter to one channel whose levels stand for `values`, with no rounding to 8
// bits. The target's rows are `stride` apart.
void resize_unrounded(const Image& image, int channel, std::span<const float, 256> values,
                      Size size, Window window, float* target, int64_t stride);

// Returns the weights for any of the three filters.
Resampling plan_opencv_resize(Size image, Size size, Window window, std::string_view filter);

}  // namespace headroom
