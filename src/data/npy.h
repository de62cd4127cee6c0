#pragma once

#include "base/files.h"
#include "base/tensor.h"

namespace headroom {

// Reads an array of numbers that numpy.save wrote, in either memory order and byte order.
Tensor load_npy(const fs::path& path);

// Writes a contiguous tensor on the host. NumPy has no bfloat16, so that becomes float32.
void save_npy(const fs::path& path, const Tensor& tensor);

}  // namespace headroom
