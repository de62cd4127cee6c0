// Finds the files of a model that only PyTorch's Python can open.
#pragma once

#include "base/parameters.h"
#include "model/source/model_files.h"

namespace headroom {

// Counts one of a model's many files into its size and its hash.
void add_part(const fs::path& file, const std::string& name, ModelInfo& info);

// Tells whether torch.save wrote the file. torch.jit.save writes TorchScript under the same
// extensions.
bool is_pickle(const fs::path& file);

// Fetches a timm or transformers repository or folder, a .py file, or a pickled module. `wrapper`
// says how to build it, and `graph` which of its graphs is meant.
FetchedModel fetch_torch_model(const Resource& resource, const Parameters& wrapper,
                               const std::string& graph, Progress& progress);

// Returns what a .py file may import from its own folder, which is part of the model.
std::set<fs::path> python_sources(const fs::path& folder);

}  // namespace headroom
