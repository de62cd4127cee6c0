#include "optimize/target.h"

#include "base/json_fields.h"
#include "base/text.h"
#include "hardware/platform/gpu.h"
#include "hardware/platform/host.h"

namespace headroom {
namespace {

// A platform's file may also hold triples, and TVM's targets that have one.
std::string read_architecture(const std::string& text, const std::string& here) {
  if (contains(text, "aarch64") || contains(text, "arm64")) return "aarch64";
  if (contains(text, "x86_64") || contains(text, "x86-64") || text == "amd64") return "x86_64";
  if (text == "native" || text == "llvm") return here;
  throw InputError("target_host is aarch64, x86_64 or native, not '{}'", text);
}

void take_definition(const PlatformDefinition& definition, Target& target) {
  const PlatformInfo& info = definition.info;
  target.name = info.name;
  if (info.target_host)
    target.architecture = read_architecture(*info.target_host, target.architecture);
  target.cpu_core = definition.cpu_core;
  // A graphics card's memory is not the CPU's.
  if (info.memory_gb && (target.device.is_cuda() || definition.gpu_names.empty()))
    target.memory_mb = *info.memory_gb * 1024 * mebibyte / 1e6;
  if (target.device.is_cuda() || !info.compute_capability) target.flags = info.compilation_flags;
  if (target.device.is_cuda()) target.compute_capability = info.compute_capability;
}

}  // namespace

Target find_target(const Parameters& platform, const Catalog& catalog, Device device) {
  const SystemFiles files;
  const Context here = describe_host(files);
  const bool is_named = platform.has("name");
  const auto gpu = device.is_cuda() || is_named ? gpu_if_present(device.index) : std::nullopt;
  const std::string architecture = here.architecture.value_or("");
  Target target{"this machine", device, architecture};
  const PlatformDefinition* definition = is_named
                                             ? &catalog.named(platform.get<std::string>("name"))
                                             : detect_platform(catalog, files, gpu);
  if (definition != nullptr) take_definition(*definition, target);
  // A platform that was detected is this machine, whatever its file says of the CPU.
  if (!is_named) target.architecture = architecture;
  if (const Text host = platform.find<std::string>("target_host"))
    target.architecture = read_architecture(*host, architecture);
  if (const auto flags = platform.find<Texts>("compilation_flags")) target.flags = *flags;
  if (device.is_cuda() && gpu && !is_named) target.compute_capability = gpu->compute_capability;
  if (const Text named = platform.find_if_declared<std::string>("target");
      named && named != "native") {
    target.compute_capability = parse_capability(*named);
    if (!target.compute_capability)
      throw InputError("the platform's target is native or such as sm_87, not '{}'", *named);
  }

  target.native =
      (!is_named || could_be_host(*definition, files, gpu)) &&
      target.architecture == architecture &&
      (!device.is_cuda() || (gpu && gpu->compute_capability == target.compute_capability));
  const Text cpuinfo = files.text("/proc/cpuinfo");
  const std::string features =
      field_of(cpuinfo, "flags").value_or("") + field_of(cpuinfo, "Features").value_or("");
  target.saturates_int8 = !device.is_cuda() && target.architecture == "x86_64" &&
                          !(target.native && contains(features, "_vnni"));
  if (!target.native) {
    if (!is_named)
      target.name = device.is_cuda() && !gpu ? "a machine with a GPU" : "another machine";
    return target;
  }
  if (!target.memory_mb) target.memory_mb = device.is_cuda() ? gpu->memory_mb : here.memory_mb;
  target.hardware = here.cpu.value_or("") + features;
  if (device.is_cuda()) target.hardware += gpu->name + gpu->cuda_version;
  return target;
}

Json request_json(const Target& target) {
  return {{"device", target.device.is_cuda() ? "cuda" : "cpu"},
          {"architecture", target.architecture},
          {"native", target.native},
          {"compute_capability", fields::encode(target.compute_capability)},
          {"memory_mb", fields::encode(target.memory_mb)},
          {"flags", target.flags},
          {"cpu", fields::encode(target.cpu_core)}};
}

}  // namespace headroom
