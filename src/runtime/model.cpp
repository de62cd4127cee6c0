#include "runtime/model.h"

#include "base/environment.h"
#include "hardware/software/onnxruntime.h"
#include "hardware/software/plugin_builder.h"
#include "hardware/software/python.h"
#include "hardware/software/tensorrt.h"
#include "model/onnx/onnx.h"
#include "runtime/device_choice.h"
#include "runtime/llm_session.h"
#include "runtime/model.h"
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

void prepare_runtime(GraphSpec& graph, Device device, Progress& progress) {
  Block& runtime = graph.runtime;
  if (const Text reason = why_unmeasurable(runtime)) throw MachineError("{}", *reason);
  const RuntimeType& type = type_of(runtime_types(), runtime);
  Parameters& parameters = runtime.parameters;
  const auto python = [&] {
    // A native runtime takes only its own library from the environment.
    return find_python(type.environment, parameters.find<std::string>("python"), progress,
                       runs_in_python(runtime) ? device : Device());
  };
  if (runs_in_python(runtime)) {
    graph.server = python().with({"serve", type.adapter});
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

std::unique_ptr<Session> open_session(const GraphSpec& graph, Device device, const Stream& stream) {
  Block runtime = graph.runtime;
  std::string file = graph.file;
  if (runs_in_python(runtime)) {
    Json request = runtime.parameters.json();
    request["cache"] = graph.cache_folder;
    request.update(graph.recipe);
    return hide_quantization(open_python_session(graph.server, file, request, device));
  }
  const RuntimeType& type = type_of(runtime_types(), runtime);
  if (type.format == gguf_format) return std::make_unique<LlmSession>(graph, device);
  std::vector<TensorSpec> inputs;
  std::optional<TemporaryFolder> rewritten;
  if (type.format == onnx_format) {
    const OnnxGraph onnx = read_onnx(file);
    check_external_data(onnx, file);
    inputs = onnx.inputs;
    if (onnx.may_have_fp16_scales && !device.is_cuda())
      file = widen_fp16_scales(file, rewritten.emplace().path());
  }
  Progress silent;
  const fs::path plugin = provide_runtime_plugin(runtime, device, silent);
  const Json request = {{"parameters", runtime.parameters.json()},
                        {"format", type.format},
                        {"cache", graph.cache_folder},
                        {"profile", graph.profile_folder}};
  return hide_quantization(open_plugin_session(plugin, file, request, stream, std::move(inputs)));
}

}  // namespace headroom
