#include "optimize/precision/cpu_session.h"

#include "hardware/platform/host.h"
#include "hardware/software/plugin_builder.h"
#include "model/onnx/onnx.h"
#include "model/onnx/onnx_model.h"
#include "runtime/model.h"
#include "runtime/registry.h"

namespace headroom {
namespace {

std::unique_ptr<Session> open_on_cpu(const fs::path& model, const char* optimization,
                                     const Json& options, const fs::path& optimized) {
  const std::string format = onnx_format;
  const RuntimeType& type = runtime_of_format(format);
  Parameters parameters = read_parameters(type.parameters, {}, type.name);
  parameters.set("threads", physical_core_count(SystemFiles()));
  parameters.set("graph_optimization", optimization);
  parameters.set("session_options", options);
  const Json request = {{"parameters", parameters.json()},
                        {"format", type.format},
                        {"cache", ""},
                        {"profile", ""},
                        {"optimized_model", optimized}};
  static const Stream stream{Device()};
  Progress silent;
  const fs::path plugin = provide_plugin(type.plugin, silent);
  return open_plugin_session(plugin, model, request, stream, read_onnx(model).inputs);
}

// Packing weights takes a copy of them, and pays only over many runs.
Json brief_use_options() {
  return {{"session.disable_prepacking", "1"}, {"session.intra_op.allow_spinning", "0"}};
}

}  // namespace

std::unique_ptr<Session> open_plain_session(const fs::path& model) {
  return open_on_cpu(model, "none", brief_use_options(), {});
}

void simplify_onnx(const fs::path& source, const fs::path& target) {
  Json options = brief_use_options();
  options["session.optimized_model_external_initializers_file_name"] =
      target.filename().string() + ".data";
  // That fusion wraps products in Reshape nodes, where compilers look for what PyTorch exports.
  options["optimization.disable_specified_optimizers"] = "MatMulAddFusion";
  // The higher levels write operators that only ONNX Runtime has.
  open_on_cpu(source, "basic", options, target);
}

Text onnxruntime_version() {
  // The plug-in describes only a session, so it is given the smallest model.
  OnnxModel model{.ir_version = 7, .opsets = {{"", 13}}};
  model.graph.nodes = {{"Identity", {"x"}, {"y"}}};
  model.graph.inputs = {{"x", onnx_float32}};
  model.graph.outputs = {{"y", onnx_float32}};
  const TemporaryFolder folder;
  save_onnx_model(model, folder.path() / "identity.onnx");
  try {
    return open_plain_session(folder.path() / "identity.onnx")->describe().runtime.version;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace headroom
