// Quantizes a GGUF model with llama.cpp's own llama-imatrix and llama-quantize.
#pragma once

#include "model/source/model_files.h"

namespace headroom {

// Returns llama.cpp's types, and the names that other models' precisions have.
Texts weight_types();
// Returns llama.cpp's name for any of those.
std::string llama_type_of(const std::string& weight_type);
// Tells whether the type is a quantized one whose rounding an importance matrix steers.
bool takes_importance(const std::string& llama_type);

struct QuantizeRequest {
  std::string type;
  // The importance matrix is measured on this text. Without one, all weights count alike.
  std::string text = {};
  std::string text_origin = {};
  bool on_gpu = false;
  // This is the runtime's `library`, beside which the programs lie.
  std::string library = {};
};

// The result is in the cache, whole or not at all.
OptimizationStep quantize_gguf(const FetchedModel& model, const QuantizeRequest& request,
                               Progress& progress);

}  // namespace headroom
