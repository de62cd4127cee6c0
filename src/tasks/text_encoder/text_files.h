// A model of texts comes with its tokenizer, and with files that say how long a text may be.
#pragma once

#include "tasks/model_hooks.h"

namespace headroom {

inline constexpr int64_t usual_max_tokens = 512;
// A pair needs up to four tokens around it, and one of each text.
inline constexpr int64_t least_max_tokens = 6;

// These are tokenizer, tokenizer_config, lower_case and max_tokens.
ParameterSpecs tokenizer_parameters();

// Returns hooks that fill those parameters from a model's files. `adopt` comes first, and fills the
// task's own.
ModelHooks text_model_hooks(std::function<std::optional<Recognition>(const ModelFolder&)> recognize,
                            std::function<void(const ModelFolder&, Parameters&)> adopt = {});

// Returns whether the model has a tokenizer that Headroom reads.
bool has_tokenizer(const ModelFolder& folder);

// Sets a parameter unless the user has.
inline void set_if_open(Parameters& wrapper, const char* name, const Json& value) {
  if (!wrapper.has(name) && !value.is_null()) wrapper.set(name, value);
}

}  // namespace headroom
