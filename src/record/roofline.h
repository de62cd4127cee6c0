// The sections of a Record that set a model's work against what a device can do.
#pragma once

#include "record/values.h"

namespace headroom {

// Of one inference, counted from the graph.
struct ModelWork {
  int64_t batch = 1;
  double multiply_adds = 0;
  // Two for each multiply-add, and the rest of the arithmetic.
  double operations = 0;
  // What its layers read and write, with none of them fused.
  double bytes = 0;
  double weight_bytes = 0;
  int64_t node_count = 0;
  double counted_share = 0;
  std::vector<std::string> uncounted_types;
};

struct RooflineLayer {
  std::string name;
  std::string type;
  double operations = 0;
  double bytes = 0;
  // Under the roofline, with all of its tensors coming from memory.
  double roof_ms = 0;
  std::string limit;
  Number measured_ms;
};

// A model under one device's ceiling.
struct Roofline {
  std::string device;
  Text mode;
  std::string precision;
  // "measured" by a probe, or the platform's "peak".
  std::string ceiling;
  Number tops;
  Number bandwidth_gb_per_s;
  Number compute_ms;
  Number memory_ms;
  Number least_ms;
  Text limit;
  Interval likely_ms;
  Number measured_ms;
  // The measured time over the least.
  Number headroom;
  Number needed_memory_mb;
  Number available_memory_mb;
  std::optional<bool> fits;
  Text note;
  std::vector<RooflineLayer> layers;
};

}  // namespace headroom
