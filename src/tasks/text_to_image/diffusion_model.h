// Decides a text-to-image model's precision, whether it fits, and whether it gets a quality figure.
#pragma once

#include "model/source/model_files.h"

namespace headroom {

// Refuses parameters that contradict each other.
void check_text_to_image(const Scenario& scenario);

// As a sentence, for a device that need not be this one.
Text why_too_large_for(const PlatformInfo& platform, const Scenario& scenario);

// The recipe holds what DiffusersRuntime needs to know of those decisions.
FetchedModel fetch_text_to_image(const Scenario& scenario, Progress& progress);

// Whether FP16 files serve, however much memory the device has.
bool never_needs_full_weights(Scenario scenario);

}  // namespace headroom
