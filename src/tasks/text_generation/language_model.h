// Checks, weighs and fetches a language model.
#pragma once

#include "record/language.h"
#include "tasks/model_hooks.h"

namespace headroom {

ModelHooks language_hooks();

// Returns what the model needs of the named platform, or else of this machine. It returns nothing
// if that would take the network or a conversion.
std::optional<LanguageModel> weigh_language_model(const ModelSetup& setup);

}  // namespace headroom
