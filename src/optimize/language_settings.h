// The settings of llama.cpp that a search tries for a language model.
#pragma once

#include "base/progress.h"
#include "tasks/model_setup.h"

namespace headroom {

struct SettingsLine {
  struct Setting {
    std::string block;
    std::string parameter;
    std::string value;
  };

  std::string name;
  // The lines of a family give the same answers.
  std::string family;
  std::vector<Setting> settings;
};

// A search lowers this by default, since one token's time would leave the prompt out.
inline constexpr const char* request_time_key = "language_model.request_ms";

// Tells whether a search varies the model's runtime settings, and not its runtime or precision.
bool has_only_settings_to_search(const ModelSetup& setup);

// What the user has set is not varied.
std::vector<SettingsLine> language_settings_to_try(const ModelSetup& setup,
                                                   const Shape& thread_counts, Progress& progress);

}  // namespace headroom
