// Counts the bytes that a server reads from memory as it generates.
#pragma once

#include "base/files.h"
#include "record/serving.h"

namespace headroom {

// Returns nothing unless the file is the model in a form that tells how much of it a token reads.
Number generation_gb_per_s(const fs::path& model, const ServingLoad& load);

}  // namespace headroom
