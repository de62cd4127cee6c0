#include "runtime/device_choice.h"

#include "runtime/registry.h"

namespace headroom {
namespace {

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
                        Texts& notes) {
  auto providers = parameters.find<Texts>("execution_providers").value_or(Texts());
  const bool lists_gpu = any_of(providers, [](auto& name) { return name != cpu_provider; });
  if (lists_gpu && providers[0] == cpu_provider) {
    throw InputError(
        "execution_providers starts with the CPU, which would take every node; list it last");
  }
  const Device implied{lists_gpu ? Device::Kind::cuda : Device::Kind::cpu};
  const Device device = asked.value_or(providers.empty() ? platform : implied);
  if (!device.is_cuda()) providers = {cpu_provider};
  if (device.is_cuda() && !lists_gpu) providers = {cuda_provider, cpu_provider};
  // What TensorRT declines should go to CUDA, not to the CPU.
  if (providers[0] == tensorrt_provider && !contains(providers, cuda_provider)) {
    providers.insert(providers.begin() + 1, cuda_provider);
  }
  parameters.set("execution_providers", providers);

  const auto options = parameters.get<Json>("provider_options");
  refuse_managed_options(options);
  for (const auto& option : options.items()) {
    const char* taker = option.key().starts_with("trt_") ? tensorrt_provider : cuda_provider;
    if (!contains(providers, taker)) {
      notes.push_back(
          fmt::format("The provider option {} has no effect without {}.", option.key(), taker));
    }
  }
  return device;
}

// TVM's context and IREE's driver name a device. One that was asked for replaces them.
Device settle_named(Parameters& parameters, const char* name, std::optional<Device> asked,
                    Device usual) {
  const auto named = parameters.find_if_declared<std::string>(name);
  if (!named) return asked.value_or(usual);
  Device implied;
  if (named == "cuda" || named == "gpu")
    implied = {Device::Kind::cuda,
               parameters.find_if_declared<int>("target_device_context_id").value_or(0)};
  if (asked && (asked->kind != implied.kind || named == "vulkan")) parameters.set(name, nullptr);
  return asked.value_or(implied);
}

}  // namespace

Device settle_device(Block& runtime, std::optional<Device> asked, Device usual, Texts& notes) {
  const RuntimeType& type = type_of(runtime_types(), runtime);
  if (type.only) {
    const Device only{*type.only};
    if (asked && asked->kind != only.kind) {
      throw InputError("{} runs on the {} alone, not on {}", type.name,
                       only.is_cuda() ? "GPU" : "CPU", to_string(*asked));
    }
    if (!asked && usual.is_cuda() && !only.is_cuda())
      notes.push_back(type.name + " runs on the CPU, though the platform has a GPU.");
    return asked.value_or(only);
  }
  if (type.format == onnx_format) return settle_providers(runtime.parameters, asked, usual, notes);
  return settle_named(runtime.parameters,
                      type.format == tvm_format ? "target_device_context" : "driver", asked, usual);
}

std::optional<std::string> why_unmeasurable(const Block& runtime) {
  if (runtime.parameters.find_if_declared<std::string>("driver") != "vulkan") return {};
  return "Headroom measures on the CPU and on CUDA, not through Vulkan";
}

}  // namespace headroom
