#include "hardware/probe/ceiling.h"

#include "base/resource/cache.h"
#include "base/resource/digest.h"
#include "base/text.h"
#include "hardware/platform/nvpmodel.h"
#include "record/record.h"
#include "record/serialize.h"

namespace headroom {
namespace {

fs::path file_for(const Context& context, const HeadroomGpu* gpu) {
  Json identity = {context.power_mode.value_or(""), context.board.value_or("")};
  identity.push_back(gpu != nullptr
                         ? Json{gpu->uuid, gpu->sm_count}
                         : Json{context.cpu.value_or(""), context.cpu_count.value_or(0)});
  // A mode that its user has edited keeps its name, and has other clocks.
  const SystemFiles files;
  const NvpmodelConf conf = read_nvpmodel_conf(files);
  if (const ConfiguredMode* mode = conf.find(current_mode_id(files).value_or(-1)))
    identity.push_back(mode->settings);
  return cache_folder() / "ceilings" / (short_hash(dump_json(identity)) + ".json");
}

// All levels, with each cache that cores share counted once.
Number cpu_cache_mb() {
  const SystemFiles files;
  std::map<std::string, double> kibibytes;
  for (const fs::path& cache : files.glob("/sys/devices/system/cpu/cpu[0-9]*/cache/index*")) {
    const Text size = files.text(cache / "size");
    if (!size || !size->ends_with('K')) continue;
    kibibytes[cache.filename().string() + " " +
              files.text(cache / "shared_cpu_list").value_or("")] =
        parse_number(size->substr(0, size->size() - 1)).value_or(0);
  }
  Number total;
  for (const auto& [name, size] : kibibytes) total = total.value_or(0) + size * kib_to_mb;
  return total;
}

}  // namespace

Ceiling ceiling_of(const Probe& probe, bool of_gpu) {
  Ceiling ceiling;
  if (!of_gpu) {
    if (probe.cpu)
      ceiling = {"",
                 {{"fp32", probe.cpu->all_cores.gflops / 1e3}},
                 std::max(probe.cpu->all_cores.read_gb_per_s, probe.cpu->all_cores.copy_gb_per_s),
                 cpu_cache_mb()};
    return ceiling;
  }
  for (const Ladder& ladder : probe.compute) {
    for (const Rung& rung : ladder.rungs) {
      if (rung.tops && rung.name != "advertised" && rung.name != "peak") {
        ceiling.tops[ladder.name] = std::max(ceiling.tops[ladder.name], *rung.tops);
      }
    }
  }
  if (!probe.bandwidth.empty()) {
    ceiling.cache_mb = probe.cache_mb;
    const Bandwidth& largest = probe.bandwidth.back();
    ceiling.bandwidth_gb_per_s =
        std::max({largest.read_gb_per_s, largest.write_gb_per_s, largest.copy_gb_per_s});
  }
  return ceiling;
}

void remember_ceiling(const Record& probed, const HeadroomGpu* gpu) {
  const Context& context = probed.context.value();
  Ceiling ceiling = ceiling_of(probed.probe.value(), gpu != nullptr);
  if (ceiling.tops.empty() && !ceiling.bandwidth_gb_per_s) return;
  if (auto earlier = recall_ceiling(context, gpu)) {
    ceiling.tops.merge(earlier->tops);
    if (!ceiling.bandwidth_gb_per_s) ceiling.bandwidth_gb_per_s = earlier->bandwidth_gb_per_s;
    if (!ceiling.cache_mb) ceiling.cache_mb = earlier->cache_mb;
  }
  ceiling.probed_at = context.started_at;
  write_atomically(file_for(context, gpu), record_text({.kind = "ceiling", .ceiling = ceiling}));
}

std::optional<Ceiling> recall_ceiling(const Context& context, const HeadroomGpu* gpu) {
  try {
    return load_record(file_for(context, gpu)).ceiling;
  } catch (const Error&) {
    return {};  // There has been no probe, or its file is damaged and the next will replace it.
  }
}

}  // namespace headroom
