// The section of a Record that says what ran the model, and how.
#pragma once

#include "base/json.h"
#include "record/values.h"

namespace headroom {

struct RuntimeInfo {
  std::string name;
  std::string version;
  std::string device;
  Text precision;
  std::optional<bool> tf32;
  Count threads;
  bool cuda_graph = false;
  Text cuda_graph_failure;
  bool copies_inside = false;
  Count cpu_fallback_count;
  Texts cpu_fallback_nodes;
  Count inner_copy_count;
  Json settings = Json::object();
  // A Python process ran the model, and took the times itself.
  bool timed_in_python = false;
  // The plug-in wants users to know this before they trust it.
  Text caveat;
  // This says why Headroom chose the device and the runtime, where the user left them open.
  Text reason;
  // These are the libraries that ran the model, and the files that a Python model read.
  Texts files_read;
};

}  // namespace headroom
