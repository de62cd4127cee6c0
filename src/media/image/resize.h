// This resampling gives Pillow's pixels exactly. Models are trained on those, and a resize that
// differs, such as one without antialiasing, costs accuracy with no error to show for it.
#pragma once

#include <functional>

#include "base/text.h"
#include "media/image/image.h"
#include "media/image/resampling.h"

namespace headroom {

// Returns the names of Pillow's filters in lower case, and torchvision's.
Texts filter_names();

struct Size {
  int width = 0;
  int height = 0;

  bool operator==(const Size&) const = default;
};

struct Window {
  int left = 0;
  int top = 0;
  Size size;

  bool is_empty() const { return size.width <= 0 || size.height <= 0; }
  bool operator==(const Window&) const = default;
};

// Resizes to `size`, and computes only the part that `window` keeps.
Image resize(const Image& image, Size size, Window window, std::string_view filter);
Image resize(const Image& image, Size size, std::string_view filter);
Resampling plan_resize(Size image, Size size, Window window, std::string_view filter);
// Hands over each row of the result in floats, whatever `how.rounding` says. A row's taps must be
// neighbours.
void resample_unrounded(const Image& image, const Resampling& how,
                        const std::function<void(int y, const float* levels)>& take_row);
// Shrinks the image in proportion, until no side is longer than this.
Image shrink(const Image& image, int longest_side);

}  // namespace headroom
