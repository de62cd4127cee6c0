// Chooses what to feed an input that the user gave no data for. A random length or size would skip
// the work that is to be timed, so each input gets values that suit its use, or is refused.
#pragma once

#include "base/tensor.h"
#include "model/data_flow.h"

namespace headroom {

// Says how one input is made up.
struct Filling {
  enum class Kind {
    // Floats are drawn from -1 to 1 and bytes from their whole range. Other integers are 0 or 1,
    // which are valid as token numbers and indices alike.
    random,
    // Floats are drawn from 0.1 to 1, and integers are at least 1.
    positive,
    // Floats are drawn from 2 to 200, like levels or powers that have not been scaled.
    large,
    constant,
    // Every element is the size of `axis` of the input at `of_input`.
    length,
  };

  Kind kind = Kind::random;
  double value = 0;
  size_t of_input = 0;
  size_t axis = 0;
  // The values may still change the time a little, as they do for NMS at a graph's end.
  bool affects_time = false;
};

// Returns a filling for each input that is not `from_file`, and none for the others. `flow` is
// absent if the model has no ONNX graph, and then the inputs' names and types are all that tells.
// Refuses inputs that set the amount of work and have no value that is sure to be sound.
std::vector<std::optional<Filling>> choose_fillings(const std::vector<TensorSpec>& inputs,
                                                    const std::vector<bool>& from_file,
                                                    const std::optional<DataFlow>& flow);

// A length's `value` must have been set.
void fill(const Tensor& tensor, const Filling& filling, uint64_t seed);
// Adds coloured rectangles to a random tensor that has the shape of pictures. Noise alone looks the
// same in every channel and place, which would hide a conversion that mixes those up.
void paint_if_picture(const Tensor& tensor, uint64_t seed);

// Returns whether an input is so small that it holds sizes or settings, and not data.
bool holds_settings(const TensorSpec& input);

}  // namespace headroom
