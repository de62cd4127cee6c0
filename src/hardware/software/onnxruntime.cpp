#include "hardware/software/onnxruntime.h"

#include "hardware/platform/gpu.h"
#include "hardware/software/missing.h"
#include "hardware/software/plugin_builder.h"
#include "hardware/software/wheels.h"

namespace headroom {

Text choose_gpu_onnxruntime(const SoftwareSearch& search, const std::optional<GpuInfo>& gpu) {
  if (search.variable("HEADROOM_ONNXRUNTIME") ||
      search.folder_with("libonnxruntime_providers_cuda.so", search.loader_folders()))
    return {};
  return choose_wheels("onnxruntime-gpu", search, gpu);
}

fs::path provide_gpu_onnxruntime(Parameters& parameters, Progress& progress) {
  try {
    if (const Text wheels = parameters.has("library")
                                ? Text()
                                : choose_gpu_onnxruntime(SoftwareSearch(), gpu_if_present()))
      parameters.set("library", provide_wheels(*wheels, progress) / "onnxruntime/capi");
  } catch (const MissingSoftware& missing) {
    throw MachineError(
        "ONNX Runtime cannot use the GPU. {}. Or name no runtime, for TensorRT, or add --device "
        "cpu",
        missing.what());
  }
  // A plug-in holds one library, and the process may also have a model on the CPU's build.
  return provide_plugin("onnxruntime_gpu", progress);
}

}  // namespace headroom
