#include "hardware/software/tensorrt.h"

#include "hardware/platform/gpu.h"
#include "hardware/software/missing.h"
#include "hardware/software/plugin_builder.h"
#include "hardware/software/wheels.h"

namespace headroom {
namespace {

constexpr const char* folder_variable = "HEADROOM_TENSORRT";
constexpr const char* install_jetpack = "sudo apt-get install nvidia-jetpack";
constexpr const char* rtx_library = "libtensorrt_rtx.so.1*";

std::vector<fs::path> tensorrt_folders(const SoftwareSearch& search) {
  const Text named = search.variable(folder_variable);
  return named ? std::vector<fs::path>{*named} : search.loader_folders();
}

}  // namespace

std::string tensorrt_fix(const SoftwareSearch& search) {
  if (search.variable(folder_variable)) {
    return fmt::format(
        "name the lib folder of a whole TensorRT 10 or 11 in {} or `library`, or name none",
        folder_variable);
  }
  return search.is_jetson() ? install_jetpack : "sudo apt-get install tensorrt-dev";
}

std::string toolkit_fix(const SoftwareSearch& search) {
  return search.is_jetson() ? install_jetpack : "sudo apt-get install cuda-toolkit";
}

InstalledTensorRt find_installed_tensorrt(const SoftwareSearch& search) {
  const std::vector<fs::path> folders = tensorrt_folders(search);
  const auto missing = [&](const std::string& problem) {
    return MissingSoftware({"TensorRT", problem, tensorrt_fix(search)});
  };
  for (const int major : {11, 10}) {
    const auto name = [&](const char* stem) { return fmt::format("{}.so.{}", stem, major); };
    const auto folder = search.folder_with(name("libnvinfer"), folders);
    if (!folder) continue;
    for (const char* stem : {"libnvonnxparser", "libnvinfer_plugin"}) {
      if (!search.folder_with(name(stem), {*folder}))
        throw missing(fmt::format("The library {} of TensorRT is missing", name(stem)));
    }
    return {*folder, *folder / name("libnvinfer"), major};
  }
  if (search.folder_with("libnvinfer.so.?", folders)) {
    throw MissingSoftware(
        {"TensorRT", "The installed TensorRT is older than version 10",
         search.is_jetson() ? "flash JetPack 6.1 or later" : tensorrt_fix(search)});
  }
  const Text named = search.variable(folder_variable);
  throw missing(named ? fmt::format("There is no libnvinfer.so.10 or .11 in {}", *named)
                      : "TensorRT is not installed");
}

TensorRtSource choose_tensorrt(const SoftwareSearch& search, const std::optional<GpuInfo>& gpu) {
  const auto rtx = search.folder_with(rtx_library, tensorrt_folders(search));
  try {
    const InstalledTensorRt installed = find_installed_tensorrt(search);
    is_plugin_ready(tensorrt_plugin, search);
    return {fmt::format("TensorRT {}", installed.major), tensorrt_plugin, installed.folder};
  } catch (const MissingSoftware&) {
    if (!rtx && (search.is_jetson() || search.variable(folder_variable))) throw;
  }
  if (search.is_live()) is_plugin_ready(rtx_plugin, search);
  if (rtx) return {"TensorRT-RTX", rtx_plugin, *rtx};
  return {"TensorRT-RTX", rtx_plugin, {}, choose_wheels("tensorrt-rtx", search, gpu)};
}

fs::path provide_tensorrt(Parameters& parameters, Progress& progress) {
  SdkVariables variables;
  if (const Text library = parameters.find<std::string>("library"))
    variables[folder_variable] = *library;
  const SoftwareSearch search(SystemFiles(), variables);
  const TensorRtSource source = choose_tensorrt(search, gpu_if_present());
  parameters.set("library", source.wheels.empty()
                                ? source.folder
                                : provide_wheels(source.wheels, progress) / "tensorrt_rtx_libs");
  return provide_plugin(source.plugin, progress, variables);
}

}  // namespace headroom
