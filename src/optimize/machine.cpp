#include "optimize/machine.h"

#include "base/json_fields.h"
#include "hardware/platform/gpu.h"
#include "hardware/platform/host.h"
#include "hardware/software/plugin_builder.h"
#include "record/serialize.h"
#include "runtime/registry.h"

namespace headroom {
namespace {

class UnreachedMachine final : public Machine {
 public:
  using Machine::Machine;

 private:
  Accelerator ask_accelerator() override { return {}; }
};

}  // namespace

std::unique_ptr<Machine> machine_to_check(bool is_remote, Progress& progress) {
  if (is_remote) return std::make_unique<UnreachedMachine>(progress);
  return std::make_unique<Machine>(progress);
}

MachineFacts Machine::facts() {
  const SystemFiles files;
  MachineFacts facts{physical_core_count(files), {}, host_name(files), describe_host(files)};
  for (const RuntimeType& runtime : runtime_types()) {
    if (!runtime.plugin.empty() && !why_no_plugin(runtime.plugin))
      facts.plugins.push_back(runtime.plugin);
  }
  return facts;
}

void Machine::confirm(const Block& platform, Device device) {
  const Parameters& wanted = platform.parameters;
  confirm_platform(wanted, load_catalog(wanted, progress_), SystemFiles(),
                   wanted.has("name") ? gpu_if_present(device.index) : std::nullopt);
  if (device.is_cuda()) find_gpu(device);
}

const Accelerator& Machine::accelerator() {
  if (!accelerator_) accelerator_ = ask_accelerator();
  return *accelerator_;
}

Target Machine::target_for(const Block& platform, Device device) {
  return find_target(platform.parameters, load_catalog(platform.parameters, progress_), device);
}

void to_json(Json& json, const Device& value) { json = to_string(value); }
void from_json(const Json& json, Device& value) { value = parse_device(json.get<std::string>()); }

HEADROOM_JSON_FIELDS(Target, name, device, architecture, native, compute_capability, memory_mb,
                     flags, cpu_core, saturates_int8, hardware)
HEADROOM_JSON_FIELDS(MachineFacts, core_count, plugins, host_name, context)
HEADROOM_JSON_FIELDS(GpuRuntime, title, lack)
HEADROOM_JSON_FIELDS(Accelerator, gpu, absence, is_broken, tensorrt, onnxruntime, has_libtorch)

}  // namespace headroom
