#include "optimize/optimizers.h"

#include "base/text.h"
#include "runtime/registry.h"

namespace headroom {
namespace {

using enum ValueType;

ParameterSpec choice(std::string name, std::string help, Texts choices, Json usual = nullptr) {
  return {std::move(name), ValueType::text, std::move(help), std::move(usual),
          one_of(std::move(choices))};
}

ParameterSpec level(int most) {
  return {"opt_level", integer, "How hard the compiler tries.", 3, between(0, most)};
}

ParameterSpecs shared_parameters() {
  return {{"compiled_model_path", text, "Where to put a copy of the result."},
          choice("model_framework", "The input model's format, if its file name does not show it.",
                 {"any", "onnx", "keras", "torch", "tflite", "darknet", "sklearn"}),
          {"cache", boolean, "Take the result from the cache, if it is there.", true},
          {"python", text,
           "A Python interpreter that has this tool's package, to use in place of the pinned "
           "environment."},
          {"location", ValueType::text,
           "Which machine runs this step with --target. A step that needs the device always runs "
           "on the target.",
           one_of({"host", "target"})}};
}

ParameterSpecs calibration_parameters() {
  return {
      {"keep_precision", list_of(text),
       "Layers, by operator type or by name with * and ?, to leave out of the precision. "
       "GRAPH:LAYER is one of "
       "another graph, such as the decoder, and GRAPH is all of it.",
       Json::array()},
      {"dataset_percentage", number,
       "The share of the data to calibrate on. By default up to 256 samples.", between(1e-9, 1)}};
}

ParameterSpec dynamic_shapes() {
  return {"dynamic_shapes", boolean, "Keep the original's open axes. By default only for a sweep."};
}

// `own` adds to the parameters that every optimizer has.
OptimizerType optimizer(std::string name, std::string summary, const ParameterSpecs& own,
                        Texts input_formats, std::string format, std::string adapter,
                        std::string environment, bool compiles = false) {
  return {{std::move(name), std::move(summary), shared_parameters() + own},
          std::move(input_formats),
          std::move(format),
          std::move(adapter),
          std::move(environment),
          compiles};
}

OptimizerType onnx_optimizer() {
  const ParameterSpecs own = {
      choice("graph_optimization", "basic folds constants and batch norms, and stays plain ONNX.",
             {"none", "basic"}, "basic"),
      choice(
          "quantization",
          "For INT8 on a CPU, dynamic finds each activation's range as the model runs, and needs "
          "no calibration. mixed does that for a transformer's matrix products alone. It is the "
          "default there, but for speech recognition.",
          {"static", "dynamic", "mixed"}),
      {"symmetric", boolean,
       "Quantize activations around 0, as TensorRT needs. By default on a GPU."},
      {"reduce_range", boolean,
       "Give weights 7 bits. By default for an x86 CPU without VNNI, whose sums would saturate."}};
  return optimizer(
      onnx_compiler, "Converts to ONNX, simplifies the graph, and lowers its precision.",
      precision_parameters() + own, {onnx_format}, onnx_format, "onnx_compiler", "onnx");
}

OptimizerType litert_compiler() {
  const Texts types = {"float32", "int8", "uint8"};
  const ParameterSpecs own = {
      choice("precision", "The precision to convert to. INT8 is calibrated on real samples.",
             {"fp32", "fp16", "int8"}),
      choice("inference_input_type", "For INT8.", types, "float32"),
      choice("inference_output_type", "For INT8.", types, "float32"),
      {"use_tf_select_ops", boolean, "Allow TensorFlow's own operators.", false},
      dynamic_shapes()};
  return optimizer("TFLiteCompiler", "Converts to LiteRT, in float, FP16 or INT8.",
                   calibration_parameters() + own, {keras_format, onnx_format, litert_format},
                   litert_format, "litert_compiler", "tensorflow");
}

OptimizerType tvm_compiler() {
  const ParameterSpecs own = {
      {"target", text,
       "TVM's target, such as 'llvm -mcpu=core-avx2'. By default it comes from the platform."},
      {"target_attrs", text, "More of the target's flags."},
      {"target_host", text, "The CPU beside a GPU. By default from the platform."},
      level(4),
      {"conv2d_data_layout", text, "The layout of the convolutions' data, such as NHWC."},
      {"conv2d_kernel_layout", text, "The layout of the convolutions' weights, such as OHWI."},
      dynamic_shapes(),
      {"use_tensorrt", boolean,
       "TVM's package lacks TensorRT, so this only gives a finding. Use TensorRTCompiler.", false}};
  return optimizer("TVMCompiler", "Compiles with TVM's Relax, for the CPU or CUDA of any platform.",
                   precision_parameters() + own, {onnx_format}, tvm_format, "tvm_compiler", "tvm",
                   true);
}

OptimizerType iree_compiler() {
  const ParameterSpecs own = {
      choice("backend", "By default it follows the device.",
             {"llvm-cpu", "dylib", "vmvx", "cuda", "vulkan"}),
      {"compiler_args", list_of(text), "More of iree-compile's options, without their dashes.",
       Json::array()},
      dynamic_shapes()};
  return optimizer("IREECompiler", "Compiles with IREE, for the CPU or CUDA of any platform.",
                   precision_parameters() + own, {onnx_format}, iree_format, "iree_compiler",
                   "iree", true);
}

OptimizerType tensorrt_compiler() {
  ParameterSpecs own = {
      {"sparsity", boolean, "Use sparse kernels where the weights are 2:4 sparse.", false},
      {"tf32", boolean, "Let FP32 layers compute in TF32.", true},
      level(5),
      {"workspace_mb", number,
       "The builder's scratch memory. By default from the platform's memory.", between(1, 1e9)},
      {"timing_cache", text,
       "A file of tactics' times, which is read and added to. By default one in the cache."},
      {"gpu_fallback", boolean, "Run on the GPU what the DLA cannot.", true}};
  for (const std::string which : {"min", "opt", "max"}) {
    own.push_back({which + "_shapes", map_of(ValueType::text),
                   "The shape profile, by input. By default the shapes that are measured.",
                   Json::object()});
  }
  return optimizer(tensorrt_compiler_name,
                   "Builds a TensorRT engine, on the device that is to run it.",
                   precision_parameters() + own + tensorrt_parameters(), {onnx_format},
                   tensorrt_format, "tensorrt", "", true);
}

OptimizerType torchscript_compiler() {
  const ParameterSpecs own = {
      choice("method",
             "How the module is converted. script keeps its branches, if the module allows that.",
             {"trace", "script"}, "trace")};
  return optimizer("TorchScriptCompiler", "Turns a PyTorch module into TorchScript.", own,
                   {pytorch_format}, torchscript_format, "torch_script", "torch");
}

OptimizerType aotinductor_compiler() {
  const ParameterSpecs own = {
      choice("precision", "The precision to compile in. By default it is that of the weights.",
             {"fp32", "fp16", "bf16"}),
      {"max_autotune", boolean, "Time several kernels for each layer, which takes long.", false},
      dynamic_shapes()};
  return optimizer("AOTInductorCompiler",
                   "Compiles a PyTorch module, on the device that is to run it.", own,
                   {pytorch_format}, aotinductor_format, "torch_inductor", "torch", true);
}

}  // namespace

ParameterSpecs precision_parameters() {
  return ParameterSpecs{
             choice("precision",
                    "The precision to convert to. INT8, FP8 and NVFP4 become Q/DQ nodes in the "
                    "ONNX graph.",
                    {"fp32", "fp16", "int8", "fp8", "nvfp4"}),
             choice("quantizer",
                    "Whose quantizer to use. By default it is NVIDIA's ModelOpt for a GPU, and "
                    "ONNX Runtime's for a CPU, TVM and IREE.",
                    {"modelopt", "onnxruntime"}),
             {"keep_worst", integer,
              "Leave this many of the most sensitive layers out of the precision.", 0, at_least(0)},
             {"rank_layers", boolean,
              "List every quantized layer with its effect on the outputs, which takes a minute or "
              "two.",
              false},
             {"bias_correction", boolean,
              "Round INT8 weights so that their errors cancel, and take the rest out of the bias.",
              true},
             {"smoothing", boolean,
              "Move a transformer's largest channels from its static INT8 activations into its "
              "weights.",
              true},
             choice("unquantized_precision",
                    "With INT8 or FP8, the precision of the layers that are not quantized. By "
                    "default it is fp16 on a GPU.",
                    {"fp32", "fp16"}),
             choice("calibration_method", "How an activation's range is chosen.",
                    {"minmax", "percentile", "entropy", "mse"}, "percentile")} +
         calibration_parameters();
}

const Registry<OptimizerType>& optimizer_types() {
  static const Registry<OptimizerType> types = {
      onnx_optimizer(), tensorrt_compiler(),    litert_compiler(),     tvm_compiler(),
      iree_compiler(),  torchscript_compiler(), aotinductor_compiler()};
  return types;
}

const Registry<OptimizerType>& converter_types() {
  static const Registry<OptimizerType> types = {
      optimizer("PyTorchToONNX", "", {}, {pytorch_format, torchscript_format}, onnx_format,
                "torch_to_onnx", "torch"),
      optimizer("KerasToONNX", "", {}, {keras_format}, onnx_format, "keras_to_onnx", "tensorflow"),
      optimizer("LiteRTToONNX", "", {}, {litert_format}, onnx_format, "litert_to_onnx",
                "tensorflow")};
  return types;
}

const OptimizerType& precision_optimizer() {
  return type_of(optimizer_types(), {onnx_compiler, {}});
}

Block optimizer_like(const Block& model, const OptimizerType& type, const Json& precision) {
  Block optimizer{type.name, with_defaults_of(type.parameters, model.parameters)};
  optimizer.parameters.set("precision", precision);
  return optimizer;
}

void inherit_build_settings(const Block& compiler, Block& runtime) {
  if (compiler.type != tensorrt_compiler_name) return;
  for (const ParameterSpec& spec : tensorrt_parameters()) {
    if (runtime.parameters.get<Json>(spec.name).empty())
      runtime.parameters.set(spec.name, compiler.parameters.get<Json>(spec.name));
  }
}

const std::string& OptimizerType::extension() const {
  return runtime_of_format(format).extensions.at(0);
}

bool is_machine_code(const std::string& format) {
  const auto* maker = find_in(optimizer_types(), format, &OptimizerType::format);
  return maker != nullptr && maker->compiles;
}

std::optional<Device> implied_device(const Block& optimizer) {
  const std::string& format = type_of(optimizer_types(), optimizer).format;
  if (format == tensorrt_format) return Device{Device::Kind::cuda};
  const auto named = optimizer.parameters.find_if_declared<std::string>(
      format == tvm_format ? "target" : "backend");
  if (!named) return {};
  const bool is_cuda = contains(*named, "cuda") || contains(*named, "nvidia/");
  return Device{is_cuda ? Device::Kind::cuda : Device::Kind::cpu};
}

}  // namespace headroom
