#include "hardware/platform/available_memory.h"

#include <cmath>

#include "base/cuda.h"
#include "base/resource/uri.h"
#include "base/text.h"
#include "hardware/platform/catalog.h"
#include "hardware/platform/gpu.h"

namespace headroom {
namespace {

// The firmware and the system of a Jetson without a desktop.
constexpr double jetson_system_bytes = 1.2e9;

double used_gpu_bytes(const HeadroomGpu& gpu) {
  void* monitor = nullptr;
  HeadroomError ignored;
  if (cuda_api().open_monitor(&gpu, &monitor, &ignored) != HEADROOM_OK) return 0;
  HeadroomGpuReading reading{};
  cuda_api().read_monitor(monitor, &reading);
  cuda_api().close_monitor(monitor);
  return std::isnan(reading.memory_used_bytes) ? 0 : reading.memory_used_bytes;
}

}  // namespace

std::optional<AvailableMemory> free_system_memory(const SystemFiles& files) {
  const Number bytes = number_field(files.text("/proc/meminfo"), "MemAvailable", 1024);
  if (!bytes) return {};
  if (const Number limit = files.number("/sys/fs/cgroup/memory.max"); limit && limit < bytes)
    return AvailableMemory{static_cast<int64_t>(*limit), "that this container may use"};
  return AvailableMemory{static_cast<int64_t>(*bytes), "free in RAM"};
}

std::optional<AvailableMemory> free_memory(Device device) {
  if (!device.is_cuda()) return free_system_memory(SystemFiles());
  if (!gpu_if_present(device.index)) return {};
  const HeadroomGpu gpu = find_gpu(device);
  if (gpu.integrated != 0) {
    auto room = free_system_memory(SystemFiles());
    if (room) room->name += ", which the GPU shares";
    return room;
  }
  const double bytes = std::max(0.0, static_cast<double>(gpu.memory_bytes) - used_gpu_bytes(gpu));
  return AvailableMemory{static_cast<int64_t>(bytes), fmt::format("free on the {}", gpu.name),
                         false};
}

std::optional<AvailableMemory> platform_memory(const PlatformInfo& platform) {
  if (!platform.memory_gb) return {};
  if (platform.target_host != "aarch64") {
    return AvailableMemory{static_cast<int64_t>(*platform.memory_gb * 0x1p30),
                           "of the " + platform.display_name, !platform.compute_capability};
  }
  // Counted in decimal gigabytes, which leaves out about what the carve-outs take.
  return AvailableMemory{static_cast<int64_t>(*platform.memory_gb * 1e9 - jetson_system_bytes),
                         fmt::format("that the system leaves of the {}", platform.display_name)};
}

std::optional<AvailableMemory> memory_of_named(const Parameters& platform, Device device) {
  const auto is_remote = [](const std::string& file) { return parse_resource(file).is_remote(); };
  if (!platform.has("name") || any_of(platform.get<Texts>("platforms_definitions"), is_remote))
    return {};
  Progress silent;
  auto room =
      platform_memory(load_catalog(platform, silent).named(platform.get<std::string>("name")).info);
  // A card's definition does not tell of the computer that it is in.
  if (room && !room->is_system && !device.is_cuda()) room.reset();
  return room;
}

}  // namespace headroom
