// Says what is measured of a language model.
#pragma once

#include "model/gguf/blueprint.h"
#include "model/gguf/language_size.h"
#include "record/language.h"
#include "tasks/presets.h"

namespace headroom {

inline constexpr const char* language_task_name = "language";
// A GGUF file that comes with no preset gets this one.
inline constexpr const char* language_preset = "LanguageModel";

TaskType language_task();

// Holds the lengths of a run's tests, in tokens.
struct LanguagePlan {
  std::vector<int64_t> depths;
  int64_t prompt = 0;
  int64_t generated = 0;
  // This much of a text is scored at once.
  int64_t window = 0;
  // The KV cache has room for this many in each sequence.
  int64_t context = 0;
  // Generation is timed for each of these numbers of sequences, of which the first is 1.
  std::vector<int64_t> sequences = {1};
};

// What the user left unset is fitted to the context that the model was trained for.
LanguagePlan plan_language(const Parameters& wrapper, Count trained_context, bool scores_text);

// Returns the part of the text that is scored, and the rest.
std::pair<std::string, std::string> split_text(const Block& dataset, const Parameters& wrapper);

// Returns the preset's blueprint, with what the user has changed of it.
Blueprint blueprint_of(const Block& wrapper);

CacheSettings cache_settings(const Parameters& runtime);

ModelHooks language_hooks();

// Returns what the model needs of the named platform, or else of this machine. It returns nothing
// if that would take the network or a conversion.
std::optional<LanguageModel> weigh_language_model(const ModelSetup& setup);

// Continues a text greedily. In a benchmark it also runs llama-bench's tests, and scores a text.
std::unique_ptr<Pipeline> make_language_pipeline(const Parameters& parameters);

}  // namespace headroom
