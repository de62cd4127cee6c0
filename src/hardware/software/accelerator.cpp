#include "hardware/software/accelerator.h"

#include <unistd.h>

#include "base/plugin.h"
#include "hardware/platform/gpu.h"
#include "hardware/software/missing.h"
#include "hardware/software/onnxruntime.h"
#include "hardware/software/tensorrt.h"

namespace headroom {
namespace {

// Slurm writes the last of these for a job that was given no GPU.
bool hides_every_gpu() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return visible != nullptr && contains(Texts{"", "-1", "NoDevFiles"}, visible);
}

bool has_nvidia_card(const SystemFiles& files) {
  constexpr const char* nvidia = "0x10de";
  constexpr const char* display_class = "0x03";
  const SystemFiles unrecorded = files.unrecorded();
  return !files.glob("/proc/driver/nvidia/gpus/*").empty() ||
         any_of(unrecorded.glob("/sys/bus/pci/devices/*"), [&](const fs::path& card) {
           return unrecorded.text(card / "vendor") == nvidia &&
                  unrecorded.text(card / "class").value_or("").starts_with(display_class);
         });
}

template <typename Choose>
GpuRuntime runtime_from(const Choose& choose) {
  try {
    return {choose()};
  } catch (const MissingSoftware& missing) {
    return {"", missing.what()};
  }
}

// The names of the libraries that a plug-in links are in its file as text.
bool libtorch_can_use_gpu() {
  const fs::path plugin = find_plugin("libtorch");
  if (plugin.empty()) return false;
  const std::string bytes = read_file(plugin, 1024 * mebibyte);
  return contains(bytes, "libc10_cuda.so") || !contains(bytes, "libc10.so");
}

}  // namespace

std::optional<SoftwareProblem> driver_problem(const SoftwareSearch& search, const Text& failure) {
  if ((search.is_live() && hides_every_gpu()) ||
      !(search.is_jetson() || has_nvidia_card(search.files())))
    return {};
  constexpr const char* piece = "NVIDIA's driver";
  const SystemFiles& files = search.files();
  const bool in_container =
      !files.glob("/.dockerenv").empty() || !files.glob("/run/.containerenv").empty();
  const char* container_fix = search.is_jetson() ? "start the container with --runtime nvidia"
                                                 : "start the container with --gpus all";
  if (!search.folder_with("libcuda.so.1", search.loader_folders())) {
    return SoftwareProblem{
        piece, "This machine has an NVIDIA GPU, and its driver's libcuda.so.1 is missing",
        in_container         ? container_fix
        : search.is_jetson() ? "sudo apt-get install --reinstall nvidia-l4t-cuda"
                             : "sudo ubuntu-drivers install && sudo reboot"};
  }
  if (!failure) return {};
  std::string fix =
      in_container ? container_fix : "sudo reboot, so that the installed driver loads";
  if (search.is_jetson() && !in_container && geteuid() != 0 && access("/dev/nvmap", W_OK) != 0)
    fix = "sudo usermod -aG video,render $USER, and log in again";
  if (search.variable("CUDA_VISIBLE_DEVICES")) fix = "unset CUDA_VISIBLE_DEVICES";
  return SoftwareProblem{piece, "This machine has an NVIDIA GPU, and Headroom " + *failure, fix};
}

Accelerator find_accelerator() {
  if (hides_every_gpu()) return {{}, "CUDA_VISIBLE_DEVICES hides every GPU"};
  const SoftwareSearch search;
  GpuInfo gpu;
  try {
    gpu = gpu_info(find_gpu({Device::Kind::cuda}));
  } catch (const Error& error) {
    if (const auto problem = driver_problem(search, error.what()))
      return {{}, MissingSoftware(*problem).what(), true};
    return {{}, "this machine has no NVIDIA GPU"};
  }
  Accelerator found{.gpu = gpu.name, .has_libtorch = libtorch_can_use_gpu()};
  found.tensorrt = runtime_from([&] { return choose_tensorrt(search, gpu).title; });
  found.onnxruntime = runtime_from([&]() -> std::string {
    // On a Jetson the wheel needs JetPack's libraries, and would hide that they are missing.
    if (choose_gpu_onnxruntime(search, gpu) && search.is_jetson()) choose_tensorrt(search, gpu);
    return "ONNX Runtime";
  });
  return found;
}

}  // namespace headroom
