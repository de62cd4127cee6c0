#pragma once

#include "tasks/pipeline.h"

namespace headroom {

// Reads the objects out of the outputs of a model that sees a whole picture. Converters rename and
// reorder outputs, so a decoder tells them by their shapes.
class Decoder {
 public:
  struct Contract {
    int64_t class_count = 0;
    bool has_masks = false;
    size_t keypoint_count = 0;
  };

  virtual ~Decoder() = default;

  // This is called first. Refuses outputs that are not of this family, and says what they hold.
  virtual Contract check(std::span<const Tensor> outputs, int64_t batch, Size input) = 0;
  // Changes what else than the score threshold differs in the makers' evaluation, and returns that
  // as a report states it. It is called after `check`.
  virtual std::string use_evaluation_settings() { return {}; }
  // Returns whether `decode` also takes outputs that lie on the GPU. It uses the runner only then.
  virtual bool reads_gpu() const { return false; }
  // Returns the objects, best first and in the picture's pixels. The outputs are contiguous, and
  // floats on the host are float32.
  virtual std::vector<Object> decode(std::span<const Tensor> outputs, int64_t slot,
                                     const Placement& placement, Runner& runner) const = 0;
};

}  // namespace headroom
