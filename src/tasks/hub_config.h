// A model of timm or transformers comes with files that say how it is fed and what its classes are.
#pragma once

#include "tasks/model_hooks.h"

namespace headroom {

inline constexpr const char* processor_file = "preprocessor_config.json";

// Claims a model of timm or transformers that takes pictures, and adds to `what` how it is fed. If
// its files do not say that, the claim is for a bare model, since a score would rest on a guess.
Recognition claim_vision_model(const ModelFolder& folder, std::string preset, std::string what);
// Returns the parameters that the model's files give for its preprocessing, which may be none.
Json hub_preprocessing(const ModelFolder& folder);
// Returns the folder whose configuration the setup follows, if there is one.
std::optional<ModelFolder> hub_config_home(const ModelSetup& setup, Progress& progress);

// Returns the wrapper's parameters that the model's own configuration may replace: those of
// preprocessing that nobody chose. `given` names those that the user set. It touches no network.
Texts open_parameters(const ModelSetup& setup, const Texts& given);

// Fills the scenario's open parameters, and its class names if it has none, from config.json and
// preprocessor_config.json. `model` is the file that will be opened.
void adopt_hub_config(const FetchedModel& model, ModelSetup& setup, Progress& progress);

// Returns the names that a JSON list, or a map from class numbers, holds.
Texts names_in_order(const Json& names);

// These two translate the preprocessing that a file describes into a preset's parameters. They
// return an empty object if the file describes none, and throw a Json::exception if it is damaged.

// `config` is timm's config.json.
Json timm_preprocessing(const Json& config);
// `processor` is preprocessor_config.json. Old files name no class of processor, and then the
// `model_type` of config.json picks it.
Json transformers_preprocessing(const Json& processor, const std::string& model_type);

}  // namespace headroom
