// Wires the count of an ONNX model's work to the roofline.
#pragma once

#include "base/files.h"
#include "hardware/platform/catalog.h"

namespace headroom {

// Adds the work and the roofline to the Record of a run, from the shapes that really ran.
// `model` is the ONNX graph that ran or was compiled. `precision` replaces the graph's own.
void add_roofline(const fs::path& model, const Text& precision, Record& record);

struct EstimateRequest {
  std::vector<std::string> platforms;
  std::vector<std::string> modes;
  std::vector<std::string> precisions;
  std::map<std::string, std::string> shapes;
  Count batch;
};

// Adds a row for each platform, mode and precision. If the Record holds a time, as one of trtexec's
// log does, that is placed under its platform's ceiling too.
void add_estimates(const fs::path& model, const EstimateRequest& request, const Catalog& catalog,
                   Record& record);

}  // namespace headroom
