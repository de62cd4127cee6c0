// A worker writes what each graph took and gave into a folder, for calibration and for the check
// of fidelity. There is one .npy file for each tensor of each call.
#pragma once

#include "base/files.h"
#include "runtime/output_checks.h"

namespace headroom {

enum class CallPart { inputs, outputs };

void save_call(const fs::path& folder, const std::string& graph, CallPart part, size_t call,
               const Tensors& tensors);
// Returns the files in the graph's order. There are none past the last call that was saved.
std::vector<fs::path> call_files(const fs::path& folder, const std::string& graph, CallPart part,
                                 size_t call);

}  // namespace headroom
