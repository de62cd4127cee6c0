#include "analysis/estimate/token_traffic.h"

#include <cmath>

#include "model/gguf/language_size.h"

namespace headroom {

Number generation_gb_per_s(const fs::path& model, const ServingLoad& load) {
  if (!(load.tpot_p50_ms > 0.0)) return {};
  try {
    const LanguageSize size(read_gguf_model(model), {});
    // Several sequences choose different experts, of which the count knows nothing.
    if (load.most_streaming > 1 && size.describe(1).expert_count > 1) return {};
    // One step reads the weights once for all sequences, and the cache of each.
    const double weights = size.bytes_per_token(0);
    const double depth = load.prompt_tokens.value_or(0) + (load.output_tokens.value_or(0) / 2);
    const double cache = size.bytes_per_token(std::llround(depth)) - weights;
    return (weights / *load.tpot_p50_ms / 1e6) +
           (cache * load.output_tokens_per_s.value_or(0) / 1e9);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace headroom
