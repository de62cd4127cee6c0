#include "runtime/registry.h"

#include "core/text.h"

namespace headroom {
namespace {

constexpr const char* cpu_provider = "CPUExecutionProvider";
constexpr const char* cuda_provider = "CUDAExecutionProvider";
constexpr const char* tensorrt_provider = "TensorrtExecutionProvider";

ParameterSpecs shared_parameters() {
  using enum ValueType;
  return {
      {.name = "save_model_path",
       .type = location,
       .help = "The file to run, if not the model wrapper's."},
      {.name = "threads",
       .type = integer,
       .help =
           "CPU threads for each stream. By default the physical cores, shared among the streams.",
       .min = 1,
       .max = 4096},
      {"cuda_graph", boolean, "On a GPU, capture a CUDA graph and replay it.", true},
      {"tf32", boolean, "On Ampere and later, let FP32 layers compute in TF32.", true},
      {.name = "batch_size",
       .type = integer,
       .help = "Kenning's way to say benchmark.batch.",
       .min = 1},
      inert_parameter("disable_performance_measurements", "Headroom always measures."),
  };
}

RuntimeType onnx_runtime() {
  using enum ValueType;
  const ParameterSpecs own = {
      {.name = "execution_providers",
       .help = "In order of preference. By default they follow the device.",
       .arity = Arity::list,
       .choices = {cpu_provider, cuda_provider, tensorrt_provider}},
      {.name = "provider_options",
       .help = "Options of the GPU providers. Those that start with trt_ go to TensorRT, the rest "
               "to CUDA.",
       .default_value = Json::object(),
       .arity = Arity::map},
      {.name = "session_options",
       .help = "Session configuration entries, such as session.intra_op.allow_spinning.",
       .default_value = Json::object(),
       .arity = Arity::map},
      {"io_binding", boolean,
       "On a GPU, keep tensors on the device. Without it, each run copies them and no graph is "
       "captured.",
       true},
      {.name = "graph_optimization",
       .help = "How far ONNX Runtime rewrites the graph.",
       .default_value = "all",
       .choices = {"none", "basic", "extended", "all"}},
      {"library", text,
       "The libonnxruntime.so to load, or its folder. By default HEADROOM_ONNXRUNTIME, then the "
       "system's."},
  };
  return {{"ONNXRuntime", "Runs ONNX models on the CPU, CUDA or TensorRT provider.",
           shared_parameters() + own},
          "onnxruntime",
          onnx_format,
          {".onnx"}};
}

RuntimeType torch_runtime() {
  using enum ValueType;
  const ParameterSpecs own = {
      {.name = "precision",
       .help = "Converts the weights. By default they stay as saved.",
       .choices = {"fp32", "fp16", "bf16"}},
      {"channels_last", boolean,
       "Store images and filters as NHWC. By default on a GPU, if the model allows it."},
      {"fusion", boolean, "Freeze the module and fuse its operators.", true},
      inert_parameter("skip_jit", "The model is TorchScript already; see fusion."),
  };
  return {{"PyTorchRuntime", "Runs TorchScript through LibTorch, on the CPU or CUDA.",
           shared_parameters() + own},
          "libtorch",
          "TorchScript",
          {".pt", ".pth", ".ts", ".torchscript", ".jit"}};
}

// These would make the Record say one thing while the runtime did another.
void refuse_managed_options(const Json& options) {
  const std::map<std::string, std::string> managed = {
      {"device_id", "--device cuda:N"},
      {"enable_cuda_graph", "runtime.cuda_graph"},
      {"trt_cuda_graph_enable", "runtime.cuda_graph"},
      {"use_tf32", "runtime.tf32"},
      {"has_user_compute_stream", "--streams"},
      {"user_compute_stream", "--streams"},
      {"use_ep_level_unified_stream", "--streams"}};
  for (const auto& [option, instead] : managed) {
    if (options.contains(option)) {
      throw InputError("Headroom sets the provider option {} itself; use {}", option, instead);
    }
  }
}

Device settle_providers(Parameters& parameters, std::optional<Device> asked, Device platform,
                        std::vector<std::string>& notes) {
  auto providers = parameters.find<std::vector<std::string>>("execution_providers")
                       .value_or(std::vector<std::string>());
  const bool lists_gpu =
      std::ranges::any_of(providers, [](auto& name) { return name != cpu_provider; });
  if (lists_gpu && providers[0] == cpu_provider) {
    throw InputError(
        "execution_providers starts with the CPU, which would take every node; list it last");
  }
  const Device implied{lists_gpu ? Device::Kind::cuda : Device::Kind::cpu};
  const Device device = asked.value_or(providers.empty() ? platform : implied);
  if (!device.is_cuda()) providers = {cpu_provider};
  if (device.is_cuda() && !lists_gpu) providers = {cuda_provider, cpu_provider};
  // What TensorRT declines should go to CUDA, not to the CPU.
  if (providers[0] == tensorrt_provider && std::ranges::count(providers, cuda_provider) == 0) {
    providers.insert(providers.begin() + 1, cuda_provider);
  }
  parameters.set("execution_providers", providers);

  const auto options = parameters.get<Json>("provider_options");
  refuse_managed_options(options);
  for (const auto& option : options.items()) {
    const char* taker = option.key().starts_with("trt_") ? tensorrt_provider : cuda_provider;
    if (std::ranges::count(providers, taker) == 0) {
      notes.push_back(
          fmt::format("The provider option {} has no effect without {}.", option.key(), taker));
    }
  }
  return device;
}

}  // namespace

const Registry<RuntimeType>& runtime_types() {
  static const Registry<RuntimeType> types = {onnx_runtime(), torch_runtime()};
  return types;
}

const RuntimeType* runtime_for(const std::string& file_name) {
  const std::string extension = lower(fs::path(file_name).extension().string());
  for (const RuntimeType& type : runtime_types()) {
    if (std::ranges::count(type.extensions, extension) > 0) return &type;
  }
  return nullptr;
}

Device settle_device(Block& runtime, std::optional<Device> asked, Device platform,
                     std::vector<std::string>& notes) {
  if (runtime.type == "ONNXRuntime")
    return settle_providers(runtime.parameters, asked, platform, notes);
  return asked.value_or(platform);
}

}  // namespace headroom
