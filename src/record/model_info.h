// The section of a Record that identifies a model.
#pragma once

#include "record/values.h"

namespace headroom {

struct TensorInfo {
  std::string name;
  std::string type;
  std::vector<int64_t> shape;
};

struct ModelInfo {
  std::string source;
  std::string format;
  int64_t size_bytes = 0;
  std::string sha256;
  std::map<std::string, std::string> external_data_sha256;
  Count parameter_count;
  Text weight_type;
  Count node_count;
  std::string input_source;
  // The values of these synthetic inputs decide how much work the end of the graph does.
  Texts work_depends_on;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  bool random_weights = false;
  // The model is a shrunken copy of the architecture.
  bool stand_in = false;
  Text licence;
  Text licence_restriction;
  // This says where each other graph comes from, and what runs it.
  std::map<std::string, std::string> graphs;
};

}  // namespace headroom
