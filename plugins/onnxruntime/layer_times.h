// Turns ONNX Runtime's own profile into the spans that Headroom asks of every runtime.
#pragma once

#include <chrono>
#include <fstream>
#include <map>

#include "common/runtime_table.h"

namespace headroom::plugin {

// `start_ns` is when the profile began, by the system's calendar clock.
inline Json read_layer_times(const std::string& file, int64_t start_ns) {
  using namespace std::chrono;
  const int64_t origin_ns = start_ns - nanoseconds(system_clock::now().time_since_epoch() -
                                                   steady_clock::now().time_since_epoch())
                                           .count();
  constexpr std::string_view suffix = "_kernel_time";
  Json spans = Json::array();
  std::map<std::string, size_t> latest;
  for (const Json& event : Json::parse(std::ifstream(file))) {
    const std::string name = event.at("name");
    const Json details = event.value("args", Json::object());
    const int64_t duration_ns = 1000 * event.at("dur").get<int64_t>();
    if (event.at("cat") == "Node" && name.ends_with(suffix)) {
      const int64_t begin_ns = origin_ns + 1000 * event.at("ts").get<int64_t>();
      latest[name] = spans.size();
      spans.push_back({{"name", name.substr(0, name.size() - suffix.size())},
                       {"type", details.value("op_name", "")},
                       {"on_gpu", !details.value("provider", "CPU").starts_with("CPU")},
                       {"start_ns", begin_ns},
                       {"end_ns", begin_ns + duration_ns}});
    } else if (const auto parent = latest.find(details.value("parent_name", ""));
               event.at("cat") == "Kernel" && parent != latest.end()) {
      // A build with CUDA profiling takes CUPTI for itself, and lists each node's kernels after it.
      Json& span = spans[parent->second];
      span["gpu_ns"] = span.value("gpu_ns", int64_t{0}) + duration_ns;
    }
  }
  return spans;
}

}  // namespace headroom::plugin
