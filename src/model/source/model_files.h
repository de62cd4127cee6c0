#pragma once

#include "app/scenario/scenario.h"
#include "base/progress.h"
#include "base/resource/uri.h"
#include "record/record.h"

namespace headroom {

struct FetchedModel {
  fs::path file;
  ModelInfo info;
  // Parameters for whatever opens it, if the file alone does not say how to build the model.
  Json recipe = Json::object();

  // Of all that it is made of.
  std::string hash() const;
};

// Brings a model here with its external data, checks what can be checked without a runtime, and
// hashes it. Of a whole repository, it takes the ONNX model.
FetchedModel fetch_model(Resource resource, const std::string& format, Progress& progress);

// The scenario's model, in the format that it turns out to have.
FetchedModel fetch_original(const Scenario& scenario, Progress& progress);

// Returns the shapes in the MODEL.json beside a local model, by each input's position, as --shape
// would give them.
std::map<std::string, std::string> shapes_from_io_spec(const fs::path& model);

}  // namespace headroom
