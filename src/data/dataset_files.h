#pragma once

#include "base/block.h"
#include "base/output_files.h"

namespace headroom {

// Returns a prepared dataset's pictures, and whatever its reader opens for the list and for the
// annotations.
FileSet files_of_dataset(const Block& dataset);

}  // namespace headroom
