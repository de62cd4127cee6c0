#include "scenario/machine.h"

#include "core/plugin.h"
#include "platform/gpu.h"
#include "platform/host.h"
#include "runtime/registry.h"
#include "scenario/job.h"

namespace headroom {

MachineFacts Machine::facts() {
  const SystemFiles files;
  MachineFacts facts{physical_core_count(files), {}, host_name(files), describe_host(files)};
  for (const RuntimeType& runtime : runtime_types()) {
    if (!runtime.plugin.empty() && !find_plugin(runtime.plugin).empty())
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

Target Machine::target_for(const Block& platform, Device device) {
  return find_target(platform.parameters, load_catalog(platform.parameters, progress_), device);
}

}  // namespace headroom
