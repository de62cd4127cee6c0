// Wires the count of an ONNX model's work to the roofline.
#pragma once

#include "base/files.h"
#include "base/resource/uri.h"
#include "hardware/platform/catalog.h"
#include "record/record.h"

namespace headroom {

// Tells a model from a log, and refuses a model whose work cannot be counted.
bool names_model_to_count(const std::string& file);
// Returns the model's graph on this machine. The weights of a local model may be missing.
fs::path fetch_graph(const Resource& model, Progress& progress);

// Adds the work, the roofline and the prediction to the Record of a run, from the shapes that
// really ran. `model` is the ONNX graph that ran or was compiled.
void add_roofline(const fs::path& model, Record& record);
// Returns that graph's nodes. `median_ms` is a node's time where the run's profile can be traced to
// it, and `mean_ms` is its share of the whole time by its operations.
std::vector<Layer> time_nodes(const fs::path& model, const Record& record);

struct EstimateRequest {
  Texts platforms;
  Texts modes;
  Texts precisions;
  std::map<std::string, std::string> shapes;
  Count batch;
  // With limits, every mode and the lower precisions are tried, unless some are named.
  Texts limits = {};
};

struct GraphToCount {
  std::string name;
  fs::path file;
  std::map<std::string, std::string> shapes;
};

// Adds a row for each platform, mode and precision, in which the graphs run one after another. If
// the Record holds a time, as one of trtexec's log does, that is set beside its platform's figures.
void add_estimates(const std::vector<GraphToCount>& graphs, const EstimateRequest& request,
                   const Catalog& catalog, Record& record);
// Adds such rows for the Record's language model.
void add_language_estimates(const EstimateRequest& request, const Catalog& catalog, Record& record);

}  // namespace headroom
