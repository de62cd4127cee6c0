// Brings a model's files onto this machine, and says which files belong to it.
#pragma once

#include <set>

#include "base/json.h"
#include "base/parameters.h"
#include "base/progress.h"
#include "base/resource/uri.h"
#include "base/text.h"
#include "record/model_info.h"
#include "record/optimization.h"

namespace headroom {

struct FetchedModel {
  fs::path file;
  ModelInfo info;
  // This tells the adapter that opens the model how to build it, if the file alone does not.
  Json recipe = Json::object();
  // This is set if the model was quantized as it was fetched.
  std::optional<OptimizationStep> made = {};

  // Returns a hash of all that the model is made of.
  std::string hash() const;
  // Returns the other files that have to be copied with `file`.
  std::set<fs::path> parts() const;
};

// These three treat a repository and a local folder alike. A repository lists its subfolders too.
bool is_folder(const Resource& model);
Texts files_in(const Resource& folder, Progress& progress);
fs::path fetch_from(const Resource& folder, const std::string& name, Progress& progress);

// Brings a model here with its external data, checks what can be checked without a runtime, and
// hashes it. Of a repository or a folder, it takes the ONNX model.
FetchedModel fetch_model(Resource resource, const std::string& format, Progress& progress);
// One of a repository's ONNX models may be named by its stem alone, as in hf://OWNER/NAME/STEM.
// This returns its whole location, or nothing for a location of any other form.
Text model_named_by_stem(const std::string& location, Progress& progress);
bool holds_onnx_model(const Resource& repository, Progress& progress);
// Tells whether it has the config.json and the weights of timm or transformers.
bool holds_torch_model(const Resource& folder, Progress& progress);

// Returns the file of this name beside a model or in its folder, which it downloads if the model is
// remote. It returns nothing if there is no such file.
std::optional<fs::path> find_beside(const Resource& model, const std::string& name,
                                    Progress& progress);

// Returns the files beside a local model that may hold its weights, shapes or classes, and those of
// `names` that exist. A `*` at the start of a name stands for the model's stem.
std::set<fs::path> companions_of(const fs::path& model, Texts names);
// Tells by its name whether a file in a model's folder may be read with the model.
bool may_be_part_of_model(const fs::path& file);

// Returns the shapes in MODEL.json beside a local model, by each input's position.
std::map<std::string, std::string> shapes_from_io_spec(const fs::path& model);

// Copies a file to where the user wants it, and says so if an earlier one there was set aside.
void copy_output(const fs::path& source, const fs::path& target, Progress& progress);

// Counts one of a model's many files into its size and its hash.
void add_part(const fs::path& file, const std::string& name, ModelInfo& info);

// Tells whether torch.save wrote the file. torch.jit.save writes TorchScript under the same
// extensions.
bool is_pickle(const fs::path& file);

// Fetches a timm or transformers repository or folder, a .py file, or a pickled module. `wrapper`
// says how to build it, and `graph` which of its graphs is meant. A folder's `companions` count as
// parts of the model where it has them.
FetchedModel fetch_torch_model(const Resource& resource, const Parameters& wrapper,
                               const std::string& graph, const Texts& companions,
                               Progress& progress);

// Returns what a .py file may import from its own folder, which is part of the model.
std::set<fs::path> python_sources(const fs::path& folder);

}  // namespace headroom
