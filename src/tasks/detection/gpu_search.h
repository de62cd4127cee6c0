// Finds a detector's objects on the GPU: it decodes the boxes that score enough, does greedy NMS,
// and brings back only the survivors.
#pragma once

#include "tasks/detection/decoding.h"

namespace headroom {

// The proposals come best first, and `index` is a proposal's row in `extras`.
struct Survivors {
  std::vector<Proposal> proposals;
  std::vector<float> extras;
  bool has_pixel_boxes = false;
};

// The caller fills in the tables and the settings, and leaves the buffers and `room` empty. It gets
// the survivors of each of `slots` pictures.
std::vector<Survivors> search_on_gpu(HeadroomSuppression work, size_t most, GpuQueue& gpu,
                                     int64_t slots = 1);

}  // namespace headroom
