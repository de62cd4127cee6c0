#include "measure/graph_calls.h"

#include "data/npy.h"

namespace headroom {
namespace {

fs::path tensor_file(const fs::path& folder, const std::string& graph, CallPart part, size_t call,
                     size_t index) {
  return folder / fmt::format("{}.{}.{}.{}.npy", graph, part == CallPart::inputs ? "in" : "out",
                              call, index);
}

}  // namespace

void save_call(const fs::path& folder, const std::string& graph, CallPart part, size_t call,
               const Tensors& tensors) {
  for (size_t i = 0; i < tensors.size(); ++i)
    save_npy(tensor_file(folder, graph, part, call, i), tensors[i]);
}

std::vector<fs::path> call_files(const fs::path& folder, const std::string& graph, CallPart part,
                                 size_t call) {
  std::vector<fs::path> files;
  while (fs::exists(tensor_file(folder, graph, part, call, files.size())))
    files.push_back(tensor_file(folder, graph, part, call, files.size()));
  return files;
}

}  // namespace headroom
