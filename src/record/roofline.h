// The sections of a Record that set a model's work against what a device can do.
#pragma once

#include "record/values.h"

namespace headroom {

// Holds the work of one inference, as counted from the graph.
struct ModelWork {
  int64_t batch = 1;
  double multiply_adds = 0;
  // This counts two for each multiply-add, and the rest of the arithmetic.
  double operations = 0;
  // The layers read and write this much if none of them is fused.
  double bytes = 0;
  double weight_bytes = 0;
  int64_t node_count = 0;
  double counted_share = 0;
  Texts uncounted_types;
};

struct RooflineLayer {
  std::string name;
  std::string type;
  double operations = 0;
  double bytes = 0;
  // The roofline gives this time if all of the layer's tensors come from memory.
  double roof_ms = 0;
  std::string limit;
  Number measured_ms;
};

// Places a model under one device's ceiling.
struct Roofline {
  std::string device;
  Text mode;
  std::string precision;
  // The ceiling is "measured" by a probe, or is the platform's "peak".
  std::string ceiling;
  Number tops;
  Number bandwidth_gb_per_s;
  Number compute_ms;
  Number memory_ms;
  Number least_ms;
  Text limit;
  Interval likely_ms;
  Number measured_ms;
  // This is the measured time divided by the least.
  Number headroom;
  Number needed_memory_mb;
  Number available_memory_mb;
  std::optional<bool> fits;
  Text note;
  std::vector<RooflineLayer> layers;
};

}  // namespace headroom
