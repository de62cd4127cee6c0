#include "analysis/explain/activity_kinds.h"

#include <algorithm>

#include "base/text.h"
#include "record/activities.h"

namespace headroom {
namespace {

bool has_any(std::string_view name, std::initializer_list<std::string_view> parts) {
  return any_of(parts, [&](std::string_view part) { return contains(name, part); });
}

}  // namespace

std::string short_name(const std::string& kernel) {
  constexpr std::string_view unnamed = "(anonymous namespace)::";
  std::string name = demangle(kernel);
  if (name.starts_with("void ")) name.erase(0, 5);
  int depth = 0;
  for (size_t i = 0; i < name.size(); ++i) {
    while (name.compare(i, unnamed.size(), unnamed) == 0) name.erase(i, unnamed.size());
    depth += name[i] == '<' ? 1 : name[i] == '>' ? -1 : 0;
    if (name[i] == '(' && depth == 0 && i > 0) name.resize(i);
  }
  return name;
}

std::string base_name(const std::string& kernel) {
  const std::string name = short_name(kernel);
  return name.substr(0, name.find('<', 1));
}

Text kernel_family(const std::string& kernel) {
  const std::string name = lower(short_name(kernel));
  if (is_elementwise(kernel) || is_reformat(kernel) || name.starts_with("tvmgen")) return {};
  if (has_any(name, {"fmha", "flash_fwd", "attention"})) return "attention";
  if (has_any(name,
              {"fprop", "convol", "conv2d", "conv_", "scudnn", "cudnn_1", "cudnn_2", "winograd"}))
    return "convolution";
  if (contains(name, "gemv")) return "gemv";
  return has_any(name, {"gemm", "nvjet"}) ? "gemm" : Text();
}

bool runs_on_cuda_cores(const std::string& kernel) {
  return has_any(kernel, {"sgemm", "scudnn", "simt", "ffma"}) && !contains(kernel, "tensorop");
}

bool is_elementwise(const std::string& kernel) {
  return has_any(lower(kernel),
                 {"elementwise", "layer_norm", "layernorm", "softmax", "catarray", "pointwise"});
}

bool is_reformat(const std::string& kernel) {
  return has_any(lower(kernel), {"nchwtonhwc", "nhwctonchw", "direct_copy_kernel", "reformat",
                                 "copypacked", "permutationkernel", "copyvectorized"});
}

bool is_reformat(const Layer& layer) {
  const std::string type = layer.type.value_or("");
  if (has_any(type, {"Reformat", "Reorder"}) || type == "QuantizeLinear" ||
      type == "DequantizeLinear" || type == "Cast")
    return true;
  if (layer.name.starts_with("Reformatting") || contains(layer.name, " reformatter")) return true;
  // One that was fused with others is named after them all.
  return contains(layer.name, "uantizeLinear") && !contains(layer.name, " + ");
}

bool is_host_copy(const std::string& copy) {
  return has_any(
      copy, {"HtoD", "DtoH", "Host-to-Device", "Device-to-Host", "HostToDevice", "DeviceToHost"});
}

std::string modern_call_name(const std::string& call) {
  // As in cudaLaunchKernel_v7000, cuMemAlloc_v2 and cudaMemcpy_ptds.
  std::string name = call.substr(0, std::min(call.find("_v"), call.find("_pt")));
  // Before CUDA 10 a launch was three calls.
  if (name.starts_with("cuLaunchKernel") || name.starts_with("cudaLaunchKernel") ||
      name == "cudaLaunch" || name == "cudaConfigureCall" || name == "cudaSetupArgument")
    return "cudaLaunchKernel";
  return name == "cudaThreadSynchronize" ? "cudaDeviceSynchronize" : name;
}

Launches launches_of(const Record& record) {
  Launches all;
  for (const Activity& call : record.api_calls) {
    if (!contains(call.name, "Launch") || modern_call_name(call.name) != "cudaLaunchKernel")
      continue;
    const double typical_ms = call.median_ms.value_or(INFINITY) * static_cast<double>(call.calls);
    all.count += call.calls;
    all.total_ms +=
        call.total_ms > 2 * typical_ms ? typical_ms : call.total_ms - startup_ms(call, record);
  }
  return all;
}

double startup_ms(const Activity& call, const Record& record) {
  // Inferences that Headroom picked out come after the start.
  if (record.profile && record.profile->inferences) return 0;
  if (has_any(call.name,
              {"cuInit", "cuCtxCreate", "PrimaryCtxRetain", "cuModuleLoad", "cuLibraryLoad"}))
    return call.total_ms;
  // The first call of the runtime makes the context, so one call dwarfs the others of its name.
  const double longest_ms = call.max_ms.value_or(0);
  const double others_ms =
      (call.total_ms - longest_ms) / static_cast<double>(std::max<int64_t>(call.calls - 1, 1));
  if (longest_ms < 50 || longest_ms < 10 * others_ms) return 0;
  if (has_any(call.name,
              {"cudaMalloc", "cudaSetDevice", "StreamCreate", "EventCreate", "cudaHostAlloc",
               "cudaFuncGet", "cudaFuncSet", "cudaMemGetInfo", "PriorityRange", "IsCapturing"}))
    return longest_ms;
  // These also wait for the GPU, though never for longer than it worked in all.
  const bool may_come_first =
      has_any(call.name, {"cudaFree", "cudaLaunch", "cudaMemcpy", "cudaMemset"});
  const bool gpu_time_is_known = !record.kernels.empty();
  return may_come_first && (gpu_time_is_known
                                ? longest_ms > total_ms(record.kernels) + total_ms(record.copies)
                                : call.name == "cudaFree")
             ? longest_ms
             : 0;
}

}  // namespace headroom
