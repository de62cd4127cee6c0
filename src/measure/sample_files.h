// Reads the user's own samples from a folder, for calibration and for the check of fidelity.
#pragma once

#include <span>

#include "base/block.h"
#include "base/progress.h"
#include "base/tensor.h"
#include "record/values.h"

namespace headroom {

// Returns the images, or else the .npy files, in order of name.
std::vector<fs::path> list_samples(const fs::path& folder, bool images);

// Takes a .npy file for each of `inputs`, and deals their rows out into at most `most` batches of
// those inputs' shapes. A file with fewer rows starts over.
std::vector<std::vector<Tensor>> load_batches(std::span<const fs::path> files,
                                              const std::vector<Tensor>& inputs, size_t most);

// Returns the prepared dataset that --calibration names, for a task whose samples are no pictures.
// It returns nothing for other tasks, and for a folder of .npy files.
std::optional<Block> calibration_dataset(const Block& model_wrapper, const std::string& location,
                                         Progress& progress);

}  // namespace headroom
