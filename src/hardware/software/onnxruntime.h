// This decides which ONNX Runtime serves a GPU: the user's own, or else Microsoft's from PyPI.
#pragma once

#include "base/parameters.h"
#include "base/progress.h"
#include "hardware/software/search.h"
#include "record/context.h"

namespace headroom {

// Returns the list of wheels to install, or nothing if the user has named a library or the system's
// has the CUDA provider. It throws MissingSoftware if none can be had.
Text choose_gpu_onnxruntime(const SoftwareSearch& search, const std::optional<GpuInfo>& gpu);

// Installs what is needed, sets the parameter `library` if that is from PyPI, and returns the
// plug-in that is to load it.
fs::path provide_gpu_onnxruntime(Parameters& parameters, Progress& progress);

}  // namespace headroom
