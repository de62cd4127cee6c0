#include "runtime/model.h"

#include "base/environment.h"
#include "hardware/software/onnxruntime.h"
#include "hardware/software/plugin_builder.h"
#include "hardware/software/python.h"
#include "hardware/software/tensorrt.h"
#include "model/onnx/fp16_scales.h"
#include "model/onnx/onnx.h"
#include "runtime/device_choice.h"
#include "runtime/plugin_session.h"
#include "runtime/python_session.h"
#include "runtime/quantized_session.h"
#include "runtime/registry.h"

namespace headroom {

namespace {

// Installs or builds what is missing, so a worker that calls this after its supervisor only looks.
fs::path provide_runtime_plugin(Block& runtime, Device device, Progress& progress) {
  const RuntimeType& type = type_of(runtime_types(), runtime);
  if (type.format == tensorrt_format) return provide_tensorrt(runtime.parameters, progress);
  if (type.format == onnx_format && device.is_cuda())
    return provide_gpu_onnxruntime(runtime.parameters, progress);
  return provide_plugin(type.plugin, progress);
}

}  // namespace

void prepare_runtime(Block& runtime, Device device, Model& model, Progress& progress) {
  if (const Text reason = why_unmeasurable(runtime)) throw MachineError("{}", *reason);
  const RuntimeType& type = type_of(runtime_types(), runtime);
  Parameters& parameters = runtime.parameters;
  const auto python = [&] {
    return find_python(type.environment, parameters.find<std::string>("python"), progress);
  };
  if (runs_in_python(runtime)) {
    model.server = python().with({"serve", type.adapter});
    return;
  }
  provide_runtime_plugin(runtime, device, progress);
  if (type.environment.empty()) return;
  // Nothing is installed for a library that the user has.
  Text library = parameters.find<std::string>("library");
  if (!library)
    library = environment(type.format == tvm_format ? "HEADROOM_TVM" : "HEADROOM_LITERT");
  parameters.set("library", fs::absolute(library ? fs::path(*library) : python().packages));
}

LoadedModel::LoadedModel(const Model& model, const Block& runtime, Device device,
                         const Stream& stream) {
  const RuntimeType& type = type_of(runtime_types(), runtime);
  for (auto [name, file] : model.graph_files) {
    if (runs_in_python(runtime)) {
      sessions_[name] = hide_quantization(
          open_python_session(model.server, file, runtime.parameters.json(), device));
      continue;
    }
    std::vector<TensorSpec> inputs;
    std::optional<TemporaryFolder> rewritten;
    if (type.format == onnx_format) {
      const OnnxGraph graph = read_onnx(file);
      check_external_data(graph, file);
      inputs = graph.inputs;
      if (graph.may_have_fp16_scales && !device.is_cuda())
        file = widen_fp16_scales(file, rewritten.emplace().path());
    }
    Progress silent;
    Block provided = runtime;
    const fs::path plugin = provide_runtime_plugin(provided, device, silent);
    const Json request = {{"parameters", provided.parameters.json()},
                          {"format", type.format},
                          {"cache", fs::path(model.cache_folder) / name},
                          {"profile", model.profile_folder}};
    sessions_[name] =
        hide_quantization(open_plugin_session(plugin, file, request, stream, std::move(inputs)));
  }
}

}  // namespace headroom
