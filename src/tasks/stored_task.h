// An optimized model keeps its task, preprocessing, labels and other files in MODEL.headroom/, so
// that it runs by its path alone, with neither the original nor Python.
#pragma once

#include "tasks/model_hooks.h"

namespace headroom {

inline constexpr std::string_view stored_task_suffix = ".headroom";

// Writes the wrapper's parameters into that folder, with a copy of each file that they name.
// `graphs` says where the model's other graphs are, each by what it adds to the model's path.
void store_task(const fs::path& model, const Block& wrapper,
                const std::map<std::string, std::string>& graphs, Progress& progress);

// Returns what was stored for this very file, if anything was.
std::optional<Recognition> stored_task(const fs::path& model, Progress& progress);

}  // namespace headroom
