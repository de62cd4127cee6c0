#pragma once

#include "core/files.h"
#include "core/tensor.h"

namespace headroom {

// An array of numbers that numpy.save wrote, in either memory order and byte order.
Tensor load_npy(const fs::path& path);

}  // namespace headroom
