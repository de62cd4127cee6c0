#include "runtime/registry.h"

#include "base/plugin_manifest.h"
#include "model/onnx/onnx.h"
#include "runtime/device_choice.h"

namespace headroom {
namespace {

ParameterSpecs shared_parameters() {
  using enum ValueType;
  return {
      {"save_model_path", location, "The file to run, if not the model wrapper's."},
      {"threads", integer,
       "CPU threads for each stream. By default the physical cores, shared among the streams.",
       between(1, 4096)},
      {"cuda_graph", boolean, "On a GPU, capture a CUDA graph and replay it.", true},
      {"tf32", boolean, "On Ampere and later, let FP32 layers compute in TF32.", true},
  };
}

RuntimeType onnx_runtime() {
  using enum ValueType;
  const ParameterSpecs own = {
      {"execution_providers", list_of(text),
       "In order of preference. By default they follow the device.",
       one_of({cpu_provider, cuda_provider, tensorrt_provider})},
      {"provider_options", map_of(text),
       "Options of the GPU providers. Those that start with trt_ go to TensorRT, the rest "
       "to CUDA.",
       Json::object()},
      {"session_options", map_of(text),
       "Session configuration entries, such as session.intra_op.allow_spinning.", Json::object()},
      {"io_binding", boolean,
       "On a GPU, keep tensors on the device. Without it, each run copies them and no graph is "
       "captured.",
       true},
      {"graph_optimization", text, "How far ONNX Runtime rewrites the graph.", "all",
       one_of({"none", "basic", "extended", "all"})},
      {"library", text,
       "The libonnxruntime.so to load, or its folder. By default HEADROOM_ONNXRUNTIME, then the "
       "system's, and for a GPU then PyPI's."},
  };
  RuntimeType type{{"ONNXRuntime", "Runs ONNX models on the CPU, CUDA or TensorRT provider.",
                    shared_parameters() + own},
                   onnx_format,
                   {".onnx"},
                   "onnxruntime"};
  type.read_inputs = [](const fs::path& file) { return read_onnx(file).inputs; };
  // Such a node waits for the GPU, and ONNX Runtime aborts if that happens during a capture.
  type.why_no_capture = [](const fs::path& file) {
    const Text node = read_onnx(file).sized_by_data;
    return node ? fmt::format("the size of what its {} gives depends on the data", *node) : Text();
  };
  type.search = {"onnxruntime", {"fp32", "int8"}, {"fp32", "fp16"}, {"fp16", "int8", "fp8"}};
  type.runs_on_gpu = [](const Accelerator& found) { return static_cast<bool>(found.onnxruntime); };
  return type;
}

RuntimeType torch_runtime() {
  using enum ValueType;
  const ParameterSpecs own = {
      {"precision", text, "Converts the weights. By default they stay as saved.",
       one_of({"fp32", "fp16", "bf16"})},
      {"channels_last", boolean,
       "Store images and filters as NHWC. By default on a GPU, if the model allows it."},
      {"fusion", boolean, "Freeze the module and fuse its operators.", true},
  };
  RuntimeType type{{"PyTorchRuntime", "Runs TorchScript through LibTorch, on the CPU or CUDA.",
                    shared_parameters() + own},
                   torchscript_format,
                   {".pt", ".pth", ".ts", ".torchscript", ".jit"},
                   "libtorch"};
  type.search = {"libtorch", {"fp32"}, {"fp32", "fp16"}, {"fp16", "bf16"}};
  type.runs_on_gpu = [](const Accelerator& found) { return found.has_libtorch; };
  return type;
}

ParameterSpec python_parameter() {
  return {"python", ValueType::text,
          "A Python interpreter that has this tool's package, to use in place of the pinned "
          "environment."};
}

ParameterSpec library_parameter(const std::string& file, const std::string& variable) {
  return {
      "library", ValueType::text,
      fmt::format("The folder with {}. By default {}, then the Python package's.", file, variable)};
}

RuntimeType litert_runtime() {
  using enum ValueType;
  const ParameterSpecs own = {
      {"delegates", list_of(text),
       "Libraries of external delegates. With any, a Python process runs the model.",
       Json::array()},
      library_parameter("libLiteRt.so", "HEADROOM_LITERT"),
      python_parameter()};
  RuntimeType type{{"TFLiteRuntime", "Runs LiteRT models on the CPU.", shared_parameters() + own},
                   litert_format,
                   {".tflite"},
                   "litert",
                   "litert_runtime",
                   "litert",
                   Device::Kind::cpu};
  type.search = {"litert", {"fp32", "int8"}, {}, {"fp16"}};
  return type;
}

RuntimeType tvm_runtime() {
  using enum ValueType;
  const ParameterSpecs own = {
      {"target_device_context", text, "The kind of device. By default it follows --device.",
       one_of({"cpu", "llvm", "cuda", "gpu"})},
      {"target_device_context_id", integer, "Which GPU.", at_least(0)},
      library_parameter("libtvm_runtime.so", "HEADROOM_TVM"),
      python_parameter()};
  RuntimeType type{
      {"TVMRuntime", "Runs what TVM compiled, on the CPU or CUDA.", shared_parameters() + own},
      tvm_format,
      {".tar", ".so"},
      "tvm",
      "",
      "tvm"};
  type.links_in_cache = true;
  type.search = {"tvm", {"fp32"}, {"fp32", "fp16"}, {"fp16", "int8"}, false};
  return type;
}

RuntimeType iree_runtime() {
  const ParameterSpecs own = {
      {"driver", ValueType::text,
       "By default it follows the device. Vulkan can be compiled for, but not measured.",
       one_of({"local-task", "local-sync", "cuda", "vulkan"})},
      python_parameter()};
  RuntimeType type{
      {"IREERuntime", "Runs what IREE compiled, on the CPU or CUDA, in a Python process.",
       shared_parameters() + own},
      iree_format,
      {".vmfb"},
      "",
      "iree_runtime",
      "iree"};
  type.search = {"iree", {"fp32"}, {"fp32", "fp16"}, {"fp16", "int8"}, false};
  return type;
}

RuntimeType tensorrt_runtime() {
  RuntimeType type{{"TensorRTRuntime", "Runs TensorRT engines, Ultralytics' too.",
                    shared_parameters() + tensorrt_parameters()},
                   tensorrt_format,
                   {".engine", ".plan", ".trt"},
                   "tensorrt",
                   "",
                   "",
                   Device::Kind::cuda};
  type.picks_precision = true;
  type.search = {"tensorrt", {}, {"fp32", "fp16", "int8"}, {"fp8", "nvfp4"}, false};
  type.runs_on_gpu = [](const Accelerator& found) { return static_cast<bool>(found.tensorrt); };
  return type;
}

RuntimeType aotinductor_runtime() {
  RuntimeType type{
      {"AOTInductorRuntime", "Runs AOTInductor's packages through LibTorch.", shared_parameters()},
      aotinductor_format,
      {".pt2"},
      "libtorch"};
  type.search = {"aotinductor", {"fp32"}, {"fp32", "fp16"}, {"fp16", "bf16"}};
  type.runs_on_gpu = [](const Accelerator& found) { return found.has_libtorch; };
  return type;
}

RuntimeType eager_runtime() {
  return {{"PyTorchEagerRuntime", "Runs a PyTorch module as it is, in a Python process.",
           shared_parameters() + ParameterSpecs{python_parameter()}},
          pytorch_format,
          {".py"},
          "",
          "torch_runtime",
          "torch"};
}

RuntimeType keras_runtime() {
  return {{"KerasRuntime", "Runs a Keras model on the CPU, in a Python process.",
           shared_parameters() + ParameterSpecs{python_parameter()}},
          keras_format,
          {".h5", ".hdf5", ".keras"},
          "",
          "keras_runtime",
          "tensorflow",
          Device::Kind::cpu};
}

RuntimeType llama_runtime() {
  using enum ValueType;
  ParameterSpecs shared = shared_parameters();
  std::erase_if(shared, [](const ParameterSpec& spec) { return spec.name == "tf32"; });
  const ParameterSpecs own = {
      {"gpu_layers", integer,
       "Keep only this many layers on the GPU, as -ngl does. By default all.", between(1, 1e6)},
      {"flash_attention", boolean, "By default wherever the device has it."},
      {"kv_cache_type", text, "How keys and values are kept. The narrow ones need flash attention.",
       "f16", one_of({"f16", "q8_0", "q4_0"})},
      {"prompt_batch", integer, "The most tokens of a prompt in one call, as -b.", 2048,
       between(1, 65536)},
      {"micro_batch", integer, "The most that go through the model at once, as -ub.", 512,
       between(1, 65536)},
      {"library", text,
       "The libllama.so to load, or its folder. By default HEADROOM_LLAMA, then the one that the "
       "plug-in was built with."}};
  return {{"LlamaCppRuntime", "Runs GGUF language models through llama.cpp, on the CPU or CUDA.",
           std::move(shared) + own},
          gguf_format,
          {".gguf"},
          "llama"};
}

RuntimeType diffusers_runtime() {
  using enum ValueType;
  const ParameterSpecs parameters = {
      {"precision", text, "By default fp32 on the CPU, and the preset's gpu_precision on a GPU.",
       one_of({"fp32", "fp16", "bf16"})},
      {"compile", boolean,
       "Compile the text encoders, the denoiser and the VAE. By default only on a GPU."},
      {"cuda_graph", boolean, "On a GPU, replay each of those parts as a CUDA graph.", true},
      {"threads", integer, "CPU threads. By default the physical cores.", between(1, 4096)},
      {"tf32", boolean, "On Ampere and later, let FP32 layers compute in TF32.", true},
      {"python", text, "An interpreter that has diffusers, in place of the pinned environment."}};
  return {{"DiffusersRuntime", "Runs SDXL and FLUX through diffusers, in a Python process.",
           parameters},
          diffusers_format,
          {},
          "",
          "diffusers_runtime",
          "diffusers"};
}

// Its files are of a format of their own, which no optimizer reads or makes.
RuntimeType outside_runtime(const PluginManifest& manifest) {
  RuntimeType type{{manifest.name, manifest.summary, shared_parameters() + manifest.parameters},
                   manifest.name,
                   {},
                   manifest.plugin};
  if (const Node* extension = manifest.text.find("extension")) {
    if (!extension->text.starts_with('.')) extension->fail("an extension starts with a dot");
    type.extensions = {lower(extension->text)};
  }
  return type;
}

}  // namespace

ParameterSpecs tensorrt_parameters() {
  using enum ValueType;
  return {{"plugins", list_of(text), "Libraries of custom layers.", Json::array()},
          {"dla_core", integer, "The DLA core to use.", between(0, 7)},
          {"library", text,
           "The folder with TensorRT or TensorRT-RTX. By default HEADROOM_TENSORRT, then the "
           "system's, then PyPI's."}};
}

const Registry<RuntimeType>& runtime_types() {
  static const Registry<RuntimeType> types = [] {
    Registry<RuntimeType> all = {onnx_runtime(),        torch_runtime(),    tensorrt_runtime(),
                                 litert_runtime(),      tvm_runtime(),      iree_runtime(),
                                 aotinductor_runtime(), eager_runtime(),    keras_runtime(),
                                 llama_runtime(),       diffusers_runtime()};
    for (const PluginManifest& manifest : plugin_manifests("runtime", {"extension"}))
      add_plugin_type(manifest, outside_runtime(manifest), all);
    return all;
  }();
  return types;
}

const RuntimeType* runtime_for(const std::string& file_name) {
  const std::string extension = extension_of(file_name);
  for (const RuntimeType& type : runtime_types()) {
    if (contains(type.extensions, extension)) return &type;
  }
  return nullptr;
}

const RuntimeType& runtime_of_format(std::string_view format) {
  const auto* found = find_in(runtime_types(), format, &RuntimeType::format);
  ensure(found != nullptr, "a runtime for every format");
  return *found;
}

bool runs_in_python(const Block& runtime) {
  return type_of(runtime_types(), runtime).plugin.empty() ||
         !runtime.parameters.find_if_declared<Json>("delegates").value_or(Json()).empty();
}

}  // namespace headroom
