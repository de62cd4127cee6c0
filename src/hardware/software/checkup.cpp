#include "hardware/software/checkup.h"

#include <functional>

#include "hardware/platform/gpu.h"
#include "hardware/software/accelerator.h"
#include "hardware/software/missing.h"
#include "hardware/software/nvrtc.h"
#include "hardware/software/plugin_builder.h"
#include "hardware/software/tensorrt.h"
#include "hardware/software/tools.h"
#include "hardware/software/wheels.h"

namespace headroom {
namespace {

enum class Need { always, for_some };

class Checkup {
 public:
  Checkup(const SystemFiles& files, const std::optional<GpuInfo>& gpu, DeviceState& state)
      : search_(files), gpu_(gpu), state_(state) {}

  void check_driver() {
    Text failure;
    try {
      if (search_.is_live() && !gpu_) find_gpu({Device::Kind::cuda});
    } catch (const Error& error) {
      failure = error.what();
    }
    if (const auto problem = gpu_ ? std::nullopt : driver_problem(search_, failure))
      add(*problem, "anything on the GPU", Need::always);
  }

  void check_tools() {
    passes("INT8, and models that are not ONNX", Need::always,
           [&] { state_.software.push_back({"Python", find_base_python(search_).version, {}}); });
    passes("plug-ins that are compiled on first use", Need::for_some, [&] {
      state_.software.push_back({"C++ compiler", find_compiler(search_).version, {}});
    });
  }

  void check_gpu_runtime() {
    if (!gpu_ && !search_.is_jetson()) return;
    std::optional<TensorRtSource> source;
    passes("models on the GPU", Need::always, [&] { source = choose_tensorrt(search_, gpu_); });
    if (source && source->plugin != tensorrt_plugin) {
      state_.software.push_back(
          {source->title, source->wheels.empty() ? "installed" : "from PyPI", {}});
    }
    // TensorRT-RTX takes the place of an installed TensorRT that cannot be used.
    if (search_.is_jetson() || search_.folder_with("libnvinfer.so.*", search_.loader_folders()))
      check_plugin(tensorrt_plugin, "the installed TensorRT");
    check_nvrtc(gpu_ && source && !source->wheels.empty());
    check_cupti();
  }

  void check_plugins() {
    for (const Sdk& sdk : sdks()) {
      if (sdk.plugin != tensorrt_plugin) check_plugin(sdk.plugin, sdk.purpose);
    }
    if (!search_.is_live()) return;
    for (const auto& [name, purpose] : {std::pair("onnxruntime", "ONNX models on the CPU"),
                                        {"cuda", "anything on the GPU"},
                                        {"cupti", "--profile"},
                                        {"probe", "the probe"},
                                        {"litert", "LiteRT models"},
                                        {"tvm", "TVM's models"}})
      check_plugin(name, purpose);
  }

 private:
  // A piece that several things need is told once, as the most needed.
  void add(SoftwareProblem problem, const std::string& purpose, Need need) {
    problem.needed_for = purpose;
    problem.is_optional = need == Need::for_some;
    auto& known = state_.software_problems;
    if (!contains(known, problem.problem, &SoftwareProblem::problem))
      known.push_back(std::move(problem));
  }

  bool passes(const std::string& purpose, Need need, const std::function<void()>& check) {
    try {
      check();
      return true;
    } catch (const MissingSoftware& missing) {
      add(missing.problem(), purpose, need);
      return false;
    }
  }

  void check_plugin(const std::string& name, const std::string& purpose) {
    std::string& state = state_.plugins[name] = "unavailable";
    passes(purpose, Need::for_some,
           [&] { state = is_plugin_ready(name, search_) ? "ready" : "compiled on first use"; });
  }

  SoftwareProblem toolkit_lacks(const std::string& library) const {
    return {"the CUDA toolkit",
            fmt::format("The library {} of the CUDA toolkit is missing", library),
            toolkit_fix(search_)};
  }

  // The probe needs more of the toolkit than NVRTC, so it has no use for the wheel.
  void check_nvrtc(bool takes_wheel) {
    if (has_system_nvrtc(search_, gpu_)) return;
    const std::string kernels = "preprocessing and postprocessing on the GPU";
    if (takes_wheel && !(search_.is_live() && has_wheels(wheels_for("nvrtc", gpu_.value())))) {
      add({"NVRTC", "NVRTC is not installed yet",
           "run a model that takes pictures while PyPI can be reached, which installs it"},
          kernels, Need::for_some);
    }
    add(toolkit_lacks("libnvrtc.so"), takes_wheel ? "the probe" : "the probe, and " + kernels,
        Need::for_some);
  }

  void check_cupti() {
    std::vector<fs::path> folders = search_.loader_folders();
    folders.insert(folders.end(), {"/usr/local/cuda/lib64", "/usr/local/cuda/extras/CUPTI/lib64"});
    if (!search_.folder_with("libcupti.so.*", folders))
      add(toolkit_lacks("libcupti.so"), "--profile", Need::for_some);
  }

  SoftwareSearch search_;
  const std::optional<GpuInfo>& gpu_;
  DeviceState& state_;
};

}  // namespace

void check_software(const SystemFiles& files, const std::optional<GpuInfo>& gpu,
                    DeviceState& state) {
  // A copy of only /sys, /proc and /etc does not tell what is installed.
  if (files.glob("/usr/bin/env").empty()) return;
  Checkup checkup(files, gpu, state);
  checkup.check_driver();
  checkup.check_gpu_runtime();
  checkup.check_tools();
  checkup.check_plugins();
}

}  // namespace headroom
