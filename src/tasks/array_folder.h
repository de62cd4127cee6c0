#pragma once

#include "base/output_files.h"
#include "data/npy.h"
#include "data/sample.h"

namespace headroom {

// Saves a sample's prediction as FOLDER/NAME.npy, with the sample's own folders if it stays inside.
inline void save_prediction(const fs::path& folder, const Sample& sample, const Tensor& tensor) {
  const fs::path name =
      stays_inside(sample.name) ? fs::path(sample.name) : fs::path(sample.name).filename();
  write_output((folder / name).concat(".npy"),
               [&](const fs::path& draft) { save_npy(draft, tensor); });
}

}  // namespace headroom
