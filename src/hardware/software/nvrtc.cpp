#include "hardware/software/nvrtc.h"

#include <atomic>

#include "hardware/platform/gpu.h"
#include "hardware/software/tensorrt.h"
#include "hardware/software/wheels.h"

namespace headroom {

bool has_system_nvrtc(const SoftwareSearch& search, const std::optional<GpuInfo>& gpu) {
  std::vector<fs::path> folders = search.loader_folders();
  folders.emplace_back("/usr/local/cuda/lib64");
  const bool serves_only_12 = gpu && parse_number(gpu->cuda_version) < 13;
  return search.folder_with(serves_only_12 ? "libnvrtc.so.12" : "libnvrtc.so.1[2-9]", folders)
      .has_value();
}

void provide_nvrtc(const std::string& plugin, const Parameters& runtime, Progress& progress) {
  // Other runtimes come with a toolkit, or in ONNX Runtime's case with NVRTC among their wheels.
  if (plugin != tensorrt_plugin || runtime.has("library")) return;
  // A run prepares several jobs, and with no network each try would wait for pip to give up.
  static std::atomic<bool> has_failed = false;
  if (has_failed) return;
  const SoftwareSearch search;
  const std::optional<GpuInfo> gpu = gpu_if_present();
  try {
    if (gpu && !has_system_nvrtc(search, gpu) && !choose_tensorrt(search, gpu).wheels.empty())
      provide_wheels(wheels_for("nvrtc", *gpu), progress);
  } catch (const MachineError& error) {
    has_failed = true;
    progress.note(fmt::format("Pictures are processed on the CPU: {}", error.what()));
  }
}

std::optional<fs::path> find_nvrtc_wheel(const std::optional<GpuInfo>& gpu) {
  if (!gpu || !has_wheels(wheels_for("nvrtc", *gpu))) return {};
  Progress silent;
  const std::string name = wheels_for("nvrtc", *gpu);
  return provide_wheels(name, silent) /
         (name.ends_with("12") ? "nvidia/cuda_nvrtc/lib" : "nvidia/cu13/lib");
}

}  // namespace headroom
