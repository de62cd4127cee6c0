// Writes a GGUF model with seeded random weights, on a device that may have no Python.
#pragma once

#include "base/progress.h"
#include "model/gguf/gguf.h"

namespace headroom {

// Returns the name of the file, or of the first of the parts that `split.count` asks for.
std::string random_gguf_name(const Gguf& header);
// The tensors must be of f32, f16, q8_0, q4_0 or mxfp4. The header is written by the ggml that lies
// beside `library`, which is the runtime's parameter of that name, or "" for the usual one.
void write_random_gguf(const Gguf& header, const fs::path& folder, const std::string& library,
                       Progress& progress);

}  // namespace headroom
