// Fetches the files that a pipeline needs from a diffusers folder or repository.
#pragma once

#include "model/source/model_files.h"

namespace headroom {

// Takes only safetensors, and of those one form. `prefers_half` picks FP16 files where there are
// any. It counts the parameters, and the recipe names the `variant` that was taken.
FetchedModel fetch_pipeline(const Resource& resource, bool prefers_half, Progress& progress);

// Fetches a VAE that has a folder or a repository of its own.
FetchedModel fetch_vae(const Resource& resource, Progress& progress);

}  // namespace headroom
