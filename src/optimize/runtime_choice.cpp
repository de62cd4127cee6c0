#include "optimize/runtime_choice.h"

#include "optimize/optimizers.h"
#include "runtime/device_choice.h"

namespace headroom {
namespace {

void tell(const std::string& sentence, ModelSetup& setup) {
  setup.reason = setup.reason ? *setup.reason + " " + sentence : sentence;
  setup.notes.push_back(sentence);
}

// Returns a runtime of this format with the parameters that the user gave, as far as it has them.
Block runtime_like(const ModelSetup& setup, const GivenRuntime& given, const std::string& format) {
  const RuntimeType& type = runtime_of_format(format);
  if (type.name == setup.runtime.type) return setup.runtime;
  Block runtime = default_block(type);
  for (const ParameterSpec& spec : type.parameters) {
    if (spec.name != "library" && contains(given.parameters, spec.name))
      runtime.parameters.set(spec.name, setup.runtime.parameters.get<Json>(spec.name));
  }
  Texts unheard;
  settle_device(runtime, setup.device, {}, unheard);
  return runtime;
}

// A parameter that only one runtime has is a way to name that runtime.
bool has_own_parameters(const GivenRuntime& given, const RuntimeType& runtime) {
  const ParameterSpecs& shared = runtime_of_format(tensorrt_format).parameters;
  return any_of(runtime.parameters, [&](const ParameterSpec& spec) {
    return contains(given.parameters, spec.name) &&
           (spec.name == "library" || !contains(shared, spec.name, &ParameterSpec::name));
  });
}

}  // namespace

void choose_runtime(const GivenRuntime& given, bool follows_optimizers, Machine& machine,
                    ModelSetup& setup) {
  if (!setup.device.is_cuda()) return;
  const Accelerator& found = machine.accelerator();
  if (!found.gpu) return;
  setup.has_gpu_onnxruntime = static_cast<bool>(found.onnxruntime);
  const RuntimeType& usual = type_of(runtime_types(), setup.runtime);
  if (given.is_named || has_own_parameters(given, usual)) return;
  const bool is_onnx = usual.format == onnx_format;
  const bool is_bare_module =
      setup.optimizers.empty() && (usual.format == pytorch_format ||
                                   (usual.format == torchscript_format && !found.has_libtorch));
  if (!is_onnx && !is_bare_module) return;
  if (is_onnx && follows_optimizers && found.onnxruntime) return;
  // An engine can only be built on the machine that it is for.
  if (setup.platform.parameters.has("name") &&
      !machine.target_for(setup.platform, setup.device).native)
    return;

  const bool has_usual = !is_onnx || found.onnxruntime;
  if (!found.tensorrt) {
    if (!has_usual) throw MachineError("{}. {}", found.tensorrt.lack, cpu_instead);
    return tell(fmt::format("Its runtime is {}, since the faster TensorRT cannot be had. {}.",
                            usual.name, found.tensorrt.lack),
                setup);
  }
  if (has_usual) setup.fallbacks.push_back({setup.optimizers, setup.runtime});
  setup.runtime = runtime_like(setup, given, tensorrt_format);
  tell(fmt::format("Its runtime is {}, the fastest that this machine has.", found.tensorrt.title),
       setup);
}

AutoOptimizer choose_optimizer(const ModelSetup& setup, const RuntimeType* runtime,
                               Machine& machine) {
  const Parameters& platform = setup.platform.parameters;
  if (const Text name = platform.find<std::string>("name")) {
    const Texts preferred =
        load_catalog(platform, machine.progress()).named(*name).default_optimizer;
    if (!preferred.empty()) return {preferred[0]};
  }
  std::string format = onnx_format;
  if (runtime != nullptr && contains(optimizer_types(), runtime->format, &OptimizerType::format)) {
    format = runtime->format;
  } else if (setup.device.is_cuda()) {
    // An engine is the fastest, but can only be built on the device.
    const bool is_here = machine.target_for(setup.platform, setup.device).native;
    if (!is_here || machine.accelerator().tensorrt) format = is_here ? tensorrt_format : tvm_format;
  }
  return {format, setup.device.is_cuda() && format != torchscript_format ? "fp16" : Text()};
}

void add_auto_fallbacks(const GivenRuntime& given, bool precision_is_open, Machine& machine,
                        ModelSetup& setup) {
  const Block first = setup.optimizers.at(0);
  const bool is_engine = first.type == tensorrt_compiler_name;
  if (!setup.device.is_cuda() || !machine.accelerator().gpu ||
      (!is_engine && first.type != onnx_compiler))
    return;
  const Accelerator& found = machine.accelerator();
  const Json precision = first.parameters.get<Json>("precision");
  if (precision_is_open)
    setup.fallbacks.push_back(
        {{optimizer_like(first, type_of(optimizer_types(), first), {})}, setup.runtime});
  if (!is_engine || given.is_named) return;
  tell(fmt::format("Its runtime is {}, the fastest that this machine has.", found.tensorrt.title),
       setup);
  if (!found.onnxruntime) return;
  const Block other = runtime_like(setup, given, onnx_format);
  setup.fallbacks.push_back({{optimizer_like(first, precision_optimizer(), precision)}, other});
  if (precision_is_open) setup.fallbacks.push_back({{}, other});
}

void run_as_by_default(const ModelSetup& optimized, ModelSetup& original, Machine& machine) {
  if (!original.device.is_cuda() || original.model_format != onnx_format ||
      original.runtime.type == optimized.runtime.type)
    return;
  const RuntimeType& tensorrt = runtime_of_format(tensorrt_format);
  const bool shares_runtime = optimized.runtime.type == tensorrt.name;
  if (!shares_runtime && !machine.accelerator().tensorrt) return;
  if (original.has_gpu_onnxruntime) original.fallbacks = {{{}, original.runtime}};
  original.runtime = shares_runtime ? optimized.runtime : default_block(tensorrt);
  original.runtime.parameters.set("dla_core", nullptr);
}

bool gains_from_auto(const Block& runtime) {
  return builds_for_shapes(runtime) || type_of(runtime_types(), runtime).format == onnx_format;
}

bool builds_for_shapes(const Block& runtime) {
  return type_of(runtime_types(), runtime).format == tensorrt_format;
}

bool is_usual_form(const std::string& original, const std::string& made) {
  return original == onnx_format && made == tensorrt_format;
}

}  // namespace headroom
