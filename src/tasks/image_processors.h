// Translates the preprocessing that timm and transformers describe into a preset's parameters.
#pragma once

#include "base/json.h"

namespace headroom {

// Both return an empty object if the file describes none, and throw a Json::exception if it is
// damaged.

// `config` is timm's config.json.
Json timm_preprocessing(const Json& config);
// `processor` is preprocessor_config.json. Old files name no class of processor, and then the
// `model_type` of config.json picks it.
Json transformers_preprocessing(const Json& processor, const std::string& model_type);

}  // namespace headroom
