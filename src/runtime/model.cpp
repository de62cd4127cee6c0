#include "runtime/model.h"

#include "graph/onnx.h"
#include "runtime/plugin_session.h"
#include "runtime/registry.h"

namespace headroom {

LoadedModel::LoadedModel(const Model& model, const Block& runtime, const Stream& stream) {
  const RuntimeType& type = type_of(runtime_types(), runtime);
  for (const auto& [name, file] : model.graph_files) {
    std::vector<TensorSpec> inputs;
    if (type.format == onnx_format) {
      const OnnxGraph graph = read_onnx(file);
      check_external_data(graph, file);
      inputs = graph.inputs;
    }
    const Json request = {{"parameters", runtime.parameters.json()},
                          {"cache", fs::path(model.cache_folder) / name},
                          {"profile", model.profile_folder}};
    sessions_[name] = open_plugin_session(type.plugin, file, request, stream, std::move(inputs));
  }
}

}  // namespace headroom
