#pragma once

#include <span>

#include "media/objects/object.h"
#include "runtime/image_input.h"

namespace headroom {

// From the outputs of a model that sees a whole picture to the objects in it. Converters rename
// and reorder outputs, so a decoder tells them by their shapes.
class Decoder {
 public:
  struct Contract {
    int64_t class_count = 0;
    bool has_masks = false;
    size_t keypoint_count = 0;
  };

  virtual ~Decoder() = default;

  // Called first. Refuses outputs that are not of this family, and says what they hold.
  virtual Contract check(std::span<const Tensor> outputs, int64_t batch, Size input) = 0;
  // Changes what else than the score threshold differs in the makers' evaluation, and returns that
  // as a report states it. It is called after `check`.
  virtual std::string use_evaluation_settings() { return {}; }
  // Best first, in the picture's pixels. The outputs are contiguous, and floats are float32.
  virtual std::vector<Object> decode(std::span<const Tensor> outputs, int64_t slot,
                                     const Placement& placement) const = 0;
};

// With every output of floats as float32.
std::vector<Tensor> as_floats(std::span<const Tensor> outputs);
inline const float* floats_of(const Tensor& tensor) {
  return reinterpret_cast<const float*>(tensor.data);
}
// As in "'boxes' is 1x100x4, 'scores' is 1x100", for a refusal.
std::string describe_tensors(std::span<const Tensor> tensors);

}  // namespace headroom
