#include "cli/commands.h"
#include "hardware/platform/gpu.h"
#include "hardware/platform/host.h"
#include "hardware/platform/peaks.h"
#include "record/serialize.h"
#include "report/page.h"

namespace headroom {

ExitCode platforms_command(const PlatformsOptions& options, Console& console) {
  const Catalog catalog({options.files.begin(), options.files.end()});
  const SystemFiles files;
  const std::optional<GpuInfo> gpu = gpu_if_present();
  const PlatformDefinition* host = detect_platform(catalog, files, gpu);

  Record record{.kind = "platforms"};
  if (options.name.empty()) {
    if (!options.mode.empty()) throw InputError("--mode needs a platform's name");
    for (const PlatformDefinition& definition : catalog.all())
      record.platforms.push_back(with_peaks(definition));
    if (host != nullptr) record.platform = host_platform(*host, files, gpu);
    console.print(options.json ? record_text(record)
                               : platform_list_text(record.platforms,
                                                    host != nullptr ? host->info.name : ""));
    return ExitCode::done;
  }

  if (options.name == "host" && host == nullptr)
    throw MachineError("this machine is none of the known platforms");
  PlatformDefinition definition = options.name == "host" ? *host : catalog.named(options.name);
  record.platform = is_host(definition, files, gpu) ? host_platform(definition, files, gpu)
                                                    : with_peaks(definition);
  if (!options.mode.empty()) {
    definition.info.modes = record.platform->modes;
    record.platform = with_peaks(definition, &find_mode(definition.info, options.mode));
  }
  record.name = record.platform->name;
  console.print(options.json ? record_text(record) : platform_text(*record.platform));
  return ExitCode::done;
}

}  // namespace headroom
