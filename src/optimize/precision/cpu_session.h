// ONNX Runtime on the CPU simplifies graphs and measures their ranges with no Python.
#pragma once

#include "base/files.h"
#include "runtime/session.h"

namespace headroom {

// Runs the graph as it is written, with no rewriting.
std::unique_ptr<Session> open_plain_session(const fs::path& model);

// Folds constants and batch norms, and writes plain ONNX. The weights go into a file beside it.
void simplify_onnx(const fs::path& source, const fs::path& target);

// Returns nothing where ONNX Runtime or its plug-in is missing.
Text onnxruntime_version();

}  // namespace headroom
