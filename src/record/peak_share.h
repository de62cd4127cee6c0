// Other tools' results against the Record's platform. Each is unknown without one.
#pragma once

#include "record/record.h"

namespace headroom {

// As in "sparse int8".
inline std::string peak_name(const ProfiledGemm& result) {
  return (result.sparse ? "sparse " : "") + result.precision.value_or("unknown");
}

inline Number peak_for(const ProfiledGemm& result, const Record& record) {
  if (!result.precision || !record.platform || !record.platform->peak_tops) return {};
  const Peaks& peaks = *record.platform->peak_tops;
  const auto* found = find_value(peaks, *result.precision + (result.sparse ? "_sparse" : ""));
  return found != nullptr && *found > 0 ? *found : Number();
}

// Generating a token reads every weight once, unless the model is a mixture of experts.
inline Number bandwidth_share(const LlmResult& result, const Record& record) {
  if (result.prompt_tokens > 0 || !result.size_bytes || !record.platform ||
      !(record.platform->bandwidth_gb_per_s > 0.0))
    return {};
  return *result.size_bytes * result.tokens_per_s / 1e9 / *record.platform->bandwidth_gb_per_s;
}

}  // namespace headroom
