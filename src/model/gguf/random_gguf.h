// Writes a GGUF model with seeded random weights, on a device that may have no Python.
#pragma once

#include "base/progress.h"
#include "model/gguf/gguf.h"

namespace headroom {

// The name of the file, or of the first of the parts that the header's split.count asks for.
std::string random_gguf_name(const Gguf& header);
// Its tensors are of f32, f16, q8_0, q4_0 or mxfp4.
void write_random_gguf(const Gguf& header, const fs::path& folder, Progress& progress);

}  // namespace headroom
