// Tells a model's format and its usual runtime before anything is downloaded.
#pragma once

#include "runtime/registry.h"
#include "tasks/model_setup.h"

namespace headroom {

// Returns the format that the model's name shows, or else the one that its first optimizer or
// `runtime` reads. A file that is not here yet may turn out otherwise.
std::string guess_format(const ModelSetup& setup, const RuntimeType* runtime = nullptr);

// Returns the name of the runtime for a setup that names none, whatever its device is.
std::string usual_runtime(const ModelSetup& setup);

// Tells whether a `model_framework` that stands for the format `named` is true of `format`.
bool is_of_framework(const std::string& format, const std::string& named);

}  // namespace headroom
