// A diffusers folder or repository: which of its files a pipeline needs.
#pragma once

#include "model/source/model_files.h"

namespace headroom {

// Takes only safetensors, and of those one form. `prefers_half` picks FP16 files where there are
// any. It counts the parameters, and the recipe names the `variant` that was taken.
FetchedModel fetch_pipeline(const Resource& resource, bool prefers_half, Progress& progress);

// A VAE on its own. Its files are added to `model`, and the recipe names its folder as `vae`.
void fetch_vae(const Resource& resource, FetchedModel& model, Progress& progress);

}  // namespace headroom
