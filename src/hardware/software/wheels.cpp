#include "hardware/software/wheels.h"

#include "hardware/software/missing.h"
#include "hardware/software/pinned_packages.h"
#include "hardware/software/tensorrt.h"
#include "hardware/software/tools.h"

namespace headroom {
namespace {

constexpr double oldest_capability = 7.5;
constexpr double oldest_cuda = 12;

Environment wheel_environment(const std::string& name) {
  const Texts lock = {"libraries/" + name + ".txt"};
  if (name.starts_with("tensorrt")) return {name, lock, "TensorRT-RTX", "HEADROOM_TENSORRT", true};
  if (name.starts_with("nvrtc")) return {name, lock, "NVRTC", "LD_LIBRARY_PATH", true};
  return {name, lock,
          is_arm ? "ONNX Runtime for CUDA" : "ONNX Runtime for CUDA, with cuBLAS and cuDNN",
          "HEADROOM_ONNXRUNTIME", true};
}

}  // namespace

std::string wheels_for(const std::string& library, const GpuInfo& gpu) {
  return fmt::format("{}-cuda{}", library, parse_number(gpu.cuda_version) < 13 ? 12 : 13);
}

bool has_wheels(const std::string& name) { return is_installed(wheel_environment(name)); }

std::string choose_wheels(const std::string& runtime, const SoftwareSearch& search,
                          const std::optional<GpuInfo>& gpu) {
  if (!gpu) {
    throw MissingSoftware({"NVIDIA's driver", "No NVIDIA driver answers",
                           "run it on a machine with an NVIDIA GPU, or add --device cpu"});
  }
  const double cuda = parse_number(gpu->cuda_version).value_or(0);
  if (cuda < oldest_cuda) {
    throw MissingSoftware(
        {"NVIDIA's driver",
         fmt::format("The driver is for CUDA {}, and GPU runtimes need 12 or later",
                     gpu->cuda_version),
         "sudo ubuntu-drivers install"});
  }
  if (parse_number(gpu->compute_capability) < oldest_capability) {
    throw MissingSoftware(
        {runtime,
         fmt::format("The {} has compute capability {}, and PyPI's GPU runtimes need 7.5",
                     gpu->name, gpu->compute_capability),
         "name an ONNX Runtime that was built for it in HEADROOM_ONNXRUNTIME"});
  }
  if (is_arm && runtime.starts_with("tensorrt"))
    throw MissingSoftware({"TensorRT", "TensorRT is not installed", tensorrt_fix(search)});
  if ((is_arm || search.is_jetson()) && cuda < 13) {
    throw MissingSoftware({runtime, fmt::format("PyPI has no {} for Arm with CUDA 12", runtime),
                           "name an ONNX Runtime that was built for it in HEADROOM_ONNXRUNTIME"});
  }
  std::string name = wheels_for(runtime, *gpu);
  if (!has_wheels(name)) find_base_python(search);
  return name;
}

fs::path provide_wheels(const std::string& name, Progress& progress) {
  return install_environment(wheel_environment(name), progress) / native_packages;
}

}  // namespace headroom
