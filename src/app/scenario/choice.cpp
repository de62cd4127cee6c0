#include "app/scenario/choice.h"

#include "app/scenario/shorthand.h"
#include "base/resource/uri.h"
#include "optimize/optimizers.h"
#include "optimize/target.h"
#include "runtime/device_choice.h"

namespace headroom {
namespace {

constexpr Device first_gpu{Device::Kind::cuda};
constexpr const char* cpu_instead = "Or add --device cpu to measure the CPU";

bool names_a_gpu(const Parameters& platform) {
  std::vector<fs::path> files;
  for (const Json& location : platform.get<Json>("platforms_definitions")) {
    const Resource file = parse_resource(location);
    if (file.is_remote()) return false;
    files.push_back(file.path);
  }
  return Catalog(files)
      .named(platform.get<std::string>("name"))
      .info.compute_capability.has_value();
}

// Tells whether the runtime and its parameters leave the kind of device open.
bool takes_either_device(const Block& runtime) {
  Texts unheard;
  Block on_cpu = runtime;
  Block on_gpu = runtime;
  return settle_device(on_cpu, {}, {}, unheard).kind !=
         settle_device(on_gpu, {}, first_gpu, unheard).kind;
}

// Returns why Headroom cannot tell whether this model runs on a GPU, if it cannot.
Text why_device_is_unknown(const Scenario& scenario) {
  const RuntimeType& runtime = type_of(runtime_types(), scenario.runtime);
  if (runtime.format == runtime.name) return runtime.name + " comes from a plug-in";
  if (scenario.optimizers.empty() && is_machine_code(scenario.model_format))
    return "the file does not tell which device it was compiled for";
  return {};
}

Device device_of_machine(Machine& machine, Scenario& scenario) {
  const Accelerator& found = machine.accelerator();
  if (const Text unknown = why_device_is_unknown(scenario); unknown && found.gpu) {
    scenario.reason =
        fmt::format("It runs on the CPU, since {}. --device cuda asks for the GPU.", *unknown);
    scenario.notes.push_back(*scenario.reason);
    return {};
  }
  if (found.is_broken) throw MachineError("{}. {}", found.absence, cpu_instead);
  if (found.gpu) {
    scenario.reason = fmt::format("It runs on the GPU, {}, since no device was named.", *found.gpu);
    scenario.notes.push_back(*scenario.reason + " --device cpu asks for the CPU.");
    return first_gpu;
  }
  if (!found.absence.empty())
    scenario.reason = fmt::format("It runs on the CPU, since {}.", found.absence);
  return {};
}

void tell(const std::string& sentence, Scenario& scenario) {
  scenario.reason = scenario.reason ? *scenario.reason + " " + sentence : sentence;
  scenario.notes.push_back(sentence);
}

// Returns a runtime of this format with the parameters that the user gave, as far as it has them.
Block runtime_like(const Scenario& scenario, const ScenarioSource& source,
                   const std::string& format) {
  const RuntimeType& type = runtime_of_format(format);
  if (type.name == scenario.runtime.type) return scenario.runtime;
  Block runtime = default_block(type);
  for (const ParameterSpec& spec : type.parameters) {
    if (spec.name != "library" && source.given("runtime", spec.name) != nullptr)
      runtime.parameters.set(spec.name, scenario.runtime.parameters.get<Json>(spec.name));
  }
  Texts unheard;
  settle_device(runtime, scenario.device, {}, unheard);
  return runtime;
}

// A parameter that only one runtime has is a way to name that runtime.
bool has_own_parameters(const ScenarioSource& source, const RuntimeType& runtime) {
  const ParameterSpecs& shared = runtime_of_format(tensorrt_format).parameters;
  return std::ranges::any_of(runtime.parameters, [&](const ParameterSpec& spec) {
    return source.given("runtime", spec.name) != nullptr &&
           (spec.name == "library" ||
            std::ranges::count(shared, spec.name, &ParameterSpec::name) == 0);
  });
}

Block optimizer_like(const Block& model, const char* type, const Json& precision) {
  Block optimizer = default_block(type_of(optimizer_types(), {type, {}}));
  for (const auto& [name, value] : model.parameters.json().items()) {
    if (optimizer.parameters.declares(name)) optimizer.parameters.set(name, value);
  }
  optimizer.parameters.set("precision", precision);
  return optimizer;
}

}  // namespace

void choose_device(const ScenarioSource& source, Machine& machine, Scenario& scenario) {
  const Parameters& benchmark = scenario.benchmark.parameters;
  const Parameters& platform = scenario.platform.parameters;
  std::optional<Device> asked;
  if (benchmark.has("device")) asked = parse_device(benchmark.get<std::string>("device"));
  const auto implied =
      scenario.optimizers.empty() ? std::nullopt : implied_device(scenario.optimizers.back());
  const bool wants_gpu = scenario.platform.type == "CUDAPlatform";

  Device usual;
  if (implied) {
    usual = *implied;
  } else if (wants_gpu && !source.was_cleared("platform", "name")) {
    usual = first_gpu;
  } else if (platform.has("name") && !scenario.optimizers.empty()) {
    // The model may be meant for another machine.
    if (names_a_gpu(platform)) usual = first_gpu;
  } else if (!asked && takes_either_device(scenario.runtime)) {
    usual = device_of_machine(machine, scenario);
    if (wants_gpu && !machine.accelerator().gpu)
      scenario.notes.emplace_back("This machine has no GPU, so the platform is its CPU.");
  } else if (!asked && type_of(runtime_types(), scenario.runtime).only == Device::Kind::cpu) {
    scenario.reason = scenario.runtime.type + " runs on the CPU alone.";
  }
  scenario.device = settle_device(scenario.runtime, asked, usual, scenario.notes);
  if (implied && implied->kind != scenario.device.kind) {
    source.optimizers().back().fail("{} is told to compile for the {}, and the model to run on {}",
                                    scenario.optimizers.back().type,
                                    implied->is_cuda() ? "GPU" : "CPU", to_string(scenario.device));
  }
  if (const Text reason = why_unmeasurable(scenario.runtime))
    scenario.notes.push_back(fmt::format("It can be compiled but not run: {}.", *reason));
}

void choose_runtime(const ScenarioSource& source, bool follows_optimizers, Machine& machine,
                    Scenario& scenario) {
  if (!scenario.device.is_cuda()) return;
  const Accelerator& found = machine.accelerator();
  if (!found.gpu) return;
  scenario.has_gpu_onnxruntime = static_cast<bool>(found.onnxruntime);
  const RuntimeType& usual = type_of(runtime_types(), scenario.runtime);
  if (source.names_type("runtime") || has_own_parameters(source, usual)) return;
  const bool is_onnx = usual.format == onnx_format;
  const bool is_bare_module =
      scenario.optimizers.empty() && (usual.format == pytorch_format ||
                                      (usual.format == torchscript_format && !found.has_libtorch));
  if (!is_onnx && !is_bare_module) return;
  if (is_onnx && follows_optimizers && found.onnxruntime) return;
  // An engine can only be built on the machine that it is for.
  if (scenario.platform.parameters.has("name") &&
      !machine.target_for(scenario.platform, scenario.device).native)
    return;

  const bool has_usual = !is_onnx || found.onnxruntime;
  if (!found.tensorrt) {
    if (!has_usual) throw MachineError("{}. {}", found.tensorrt.lack, cpu_instead);
    return tell(fmt::format("Its runtime is {}, since the faster TensorRT cannot be had. {}.",
                            usual.name, found.tensorrt.lack),
                scenario);
  }
  if (has_usual) scenario.fallbacks.push_back({scenario.optimizers, scenario.runtime});
  scenario.runtime = runtime_like(scenario, source, tensorrt_format);
  tell(fmt::format("Its runtime is {}, the fastest that this machine has.", found.tensorrt.title),
       scenario);
}

std::vector<Override> usual_optimizers(const Scenario& plain, const RuntimeType* runtime,
                                       Machine& machine) {
  constexpr const char* origin = "--optimize";
  const Parameters& platform = plain.platform.parameters;
  if (const Text name = platform.find<std::string>("name")) {
    const Texts preferred =
        load_catalog(platform, machine.progress()).named(*name).default_optimizer;
    if (!preferred.empty()) return {chain_override({preferred[0]}, origin)};
  }
  std::string format = onnx_format;
  if (runtime != nullptr &&
      std::ranges::count(optimizer_types(), runtime->format, &OptimizerType::format) > 0) {
    format = runtime->format;
  } else if (plain.device.is_cuda()) {
    // An engine is the fastest, but can only be built on the device.
    const bool is_here = machine.target_for(plain.platform, plain.device).native;
    if (!is_here || machine.accelerator().tensorrt) format = is_here ? tensorrt_format : tvm_format;
  }
  std::vector<Override> chain = {chain_override({format}, origin)};
  if (plain.device.is_cuda() && format != torchscript_format)
    chain.push_back({"optimizers", {"precision"}, parse_value("fp16", origin)});
  return chain;
}

void add_auto_fallbacks(const ScenarioSource& source, bool precision_is_open, Machine& machine,
                        Scenario& scenario) {
  const Block first = scenario.optimizers.at(0);
  const bool is_engine = first.type == tensorrt_compiler_name;
  if (!scenario.device.is_cuda() || !machine.accelerator().gpu ||
      (!is_engine && first.type != onnx_compiler))
    return;
  const Accelerator& found = machine.accelerator();
  const Json precision = first.parameters.get<Json>("precision");
  if (precision_is_open)
    scenario.fallbacks.push_back(
        {{optimizer_like(first, first.type.c_str(), {})}, scenario.runtime});
  if (!is_engine || source.names_type("runtime")) return;
  tell(fmt::format("Its runtime is {}, the fastest that this machine has.", found.tensorrt.title),
       scenario);
  if (!found.onnxruntime) return;
  const Block other = runtime_like(scenario, source, onnx_format);
  scenario.fallbacks.push_back({{optimizer_like(first, onnx_compiler, precision)}, other});
  if (precision_is_open) scenario.fallbacks.push_back({{}, other});
}

}  // namespace headroom
