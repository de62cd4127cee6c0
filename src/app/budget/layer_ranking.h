// Decides which quantized layers go back to float first.
#pragma once

#include "record/record.h"

namespace headroom {

struct RankedLayer {
  // This is the name as `keep_precision` takes it.
  std::string name;
  // The layer's rounding alone causes this share of noise in the outputs.
  double noise = 0;
  // Quantizing it saves this much time.
  double gain_ms = 0;
};

// Both Records have the times of their graphs' nodes.
// Returns the quantized layers that were measured to be slower than they are in float.
Texts slower_layers(const Record& in_float, const Record& quantized);
// Returns the layers of a model that was made with `rank_layers`. Those that cost the most quality
// for the time that they save come first.
std::vector<RankedLayer> rank_layers(const Record& in_float, const Record& quantized);

// Returns how many of the first layers must be kept for the noise to fall to this share.
size_t count_to_keep(const std::vector<RankedLayer>& layers, double noise_share);

}  // namespace headroom
