// Which provider got which node. The verbose log is the only account of it that every supported
// version gives without a profiler.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace headroom::plugin {

struct Placement {
  // Copies between host and device, which ONNX Runtime inserts, are counted apart.
  std::map<std::string, int> nodes_by_provider;
  int copy_count = 0;
  std::vector<std::string> cpu_nodes;  // "OpType (name)"
};

// The log reads " Node(s) placed on [PROVIDER]. Number of nodes: N" and then a line for each node,
// or just " All nodes placed on [PROVIDER]. Number of nodes: N".
inline Placement read_placement(const std::vector<std::string>& log) {
  constexpr std::string_view marker = " placed on [";
  Placement placement;
  for (size_t at = 0; at < log.size(); ++at) {
    const std::string& line = log[at];
    const size_t found = line.find(marker);
    if (found == std::string::npos || line.find("Number of nodes:") == std::string::npos) continue;
    const size_t start = found + marker.size();
    const std::string provider = line.substr(start, line.find(']', start) - start);
    const int count = std::stoi(line.substr(line.rfind(':') + 1));
    placement.nodes_by_provider[provider] = count;
    if (line.find("All nodes") != std::string::npos) continue;
    for (int listed = 0; listed < count && at + 1 < log.size(); ++listed) {
      const std::string node = log[++at].substr(2);
      if (node.starts_with("Memcpy")) {
        ++placement.copy_count;
        --placement.nodes_by_provider[provider];
      } else if (provider == "CPUExecutionProvider") {
        placement.cpu_nodes.push_back(node);
      }
    }
  }
  return placement;
}

}  // namespace headroom::plugin
