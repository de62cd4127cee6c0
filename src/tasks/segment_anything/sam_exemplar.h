// Finds one marked object again in other pictures without training, after PerSAM (Zhang et al.,
// 2023). The decoder's embedding must be in host memory.
#pragma once

#include "tasks/segment_anything/sam_decoder.h"

namespace headroom {

class Exemplar {
 public:
  // The mask is in the decoder's picture, and must not be empty.
  Exemplar(SamDecoder& decoder, const Mask& mask, int64_t label);

  // Gives the likeliest object whether or not the exemplar is there, and the prompt that led to it.
  std::pair<Object, Prompt> find(SamDecoder& decoder) const;

 private:
  int64_t label_;
  // This is the mean of the embedding under the mask.
  std::vector<float> target_;
};

}  // namespace headroom
