// These functions choose the device that a scenario leaves open. Every command and the library load
// their scenarios through here, so they all choose alike.
#include "app/scenario/source.h"
#include "base/resource/uri.h"
#include "optimize/optimizers.h"
#include "optimize/runtime_choice.h"
#include "runtime/device_choice.h"

namespace headroom {
namespace {

constexpr Device first_gpu{Device::Kind::cuda};

// Returns nothing if the platform's definition would have to be downloaded.
std::optional<Device> device_of_platform(const Parameters& platform) {
  std::vector<fs::path> files;
  for (const Json& location : platform.get<Json>("platforms_definitions")) {
    const Resource file = parse_resource(location);
    if (file.is_remote()) return {};
    files.push_back(file.path);
  }
  const Catalog catalog(files);
  return catalog.named(platform.get<std::string>("name")).info.compute_capability ? first_gpu
                                                                                  : Device();
}

bool is_for_another_machine(Block platform, Machine& machine) {
  if (!device_of_platform(platform.parameters)) return false;
  platform.parameters.set("mode", nullptr);
  try {
    machine.confirm(platform, {});
    return false;
  } catch (const MachineLost&) {
    throw;
  } catch (const MachineError&) {
    return true;
  }
}

// Tells whether the runtime and its parameters leave the kind of device open.
bool takes_either_device(const Block& runtime) {
  Texts unused_notes;
  Block on_cpu = runtime;
  Block on_gpu = runtime;
  return settle_device(on_cpu, {}, {}, unused_notes).kind !=
         settle_device(on_gpu, {}, first_gpu, unused_notes).kind;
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
  } else if (platform.has("name") &&
             (!scenario.optimizers.empty() || is_for_another_machine(scenario.platform, machine))) {
    // The model may be meant for another machine, of whose devices this one's say nothing.
    usual = device_of_platform(platform).value_or(Device());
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

}  // namespace headroom
