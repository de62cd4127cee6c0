// The sections of a Record that set a model's work against what a device can do.
#pragma once

#include <map>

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
  // The graph has operators of these types, as this version of ONNX defines them.
  Texts operator_types = {};
  Count opset = {};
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
  // This is the time that TensorRT should take, and the range that holds four in five such times.
  Number expected_ms;
  Interval likely_ms;
  // These add up to `expected_ms`, by what each kernel waits for.
  std::map<std::string, double> expected_parts_ms;
  // Each of these says why the range is wider than usual.
  Texts doubts;
  // This names what was measured on this machine and changed the prediction.
  Text refined_by;
  // With several models, `expected_ms` is the sum of these.
  std::map<std::string, double> models_ms;
  // For a language model, `expected_ms` is the time of one generated token.
  Number decode_tokens_per_s;
  Number prefill_tokens_per_s;
  Number first_token_ms;
  // This is "yes", "maybe" or "no", if a limit was given.
  Text meets;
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
