#include "optimize/native_compiler.h"

#include <unistd.h>

#include "base/plugin.h"
#include "base/resource/cache.h"
#include "base/resource/digest.h"
#include "hardware/platform/gpu.h"
#include "hardware/software/tensorrt.h"
#include "headroom/compiler_plugin.h"
#include "model/onnx/onnx.h"
#include "optimize/precision/cpu_session.h"
#include "optimize/precision/fp16.h"
#include "record/serialize.h"
#include "runtime/stream.h"

namespace headroom {
namespace {

// In place of a device, it asks for the versions alone.
constexpr const char* versions_only = "versions";

Json fp16_converter_versions() {
  Json versions = {{"headroom", HEADROOM_VERSION}};
  if (const Text version = onnxruntime_version()) versions["onnxruntime"] = *version;
  return versions;
}

Fp16Request read_fp16_request(const Json& fields) {
  const Json& parameters = fields.at("parameters");
  Fp16Request request{.input = fields.at("input").get<std::string>(),
                      .output = fields.at("output").get<std::string>(),
                      .scratch = fields.at("scratch").get<std::string>(),
                      .simplify = parameters.at("graph_optimization") == "basic",
                      .samples = fields.at("calibration").get<std::vector<Texts>>()};
  for (const Json& input : fields.at("inputs")) {
    if (input.value("is_resident", false)) request.fp16_inputs.push_back(input.at("name"));
  }
  // With INT8 or FP8, the layers that are kept are kept from the quantizer.
  if (parameters.at("precision") == "fp16") {
    parameters.at("keep_precision").get_to(request.keep_precision);
    parameters.at("keep_worst").get_to(request.keep_worst);
  }
  return request;
}

// TensorRT's timing cache serves every model that one release builds on one GPU.
fs::path timing_folder(const std::string& versions, Device device) {
  const GpuInfo gpu = gpu_info(find_gpu(device));
  return cache_folder() / "compiled" /
         ("timings-" + short_hash(versions + gpu.name + gpu.cuda_version));
}

// TensorRT-RTX's INT8 sums overflow on an H200, and its FP8 gives NaN on an H100. NVIDIA supports
// it on none of the data-centre GPUs.
void refuse_off_rtx(Device device) {
  const GpuInfo gpu = gpu_info(find_gpu(device));
  const double capability = parse_number(gpu.compute_capability).value_or(0);
  const bool is_rtx =
      capability == 7.5 || capability == 8.6 || capability == 8.9 || capability >= 12;
  if (!is_rtx) {
    throw MachineError(
        "TensorRT-RTX has no sound kernels for a quantized model on the {}; install TensorRT 10 or "
        "11, or use FP16",
        gpu.name);
  }
}

std::string ask_tensorrt(const std::string& device, Json request) {
  Progress silent;
  const bool compiles = device != versions_only;
  Parameters parameters(compiles ? request.at("parameters") : request);
  const fs::path plugin = provide_tensorrt(parameters, silent);
  const auto& api = *static_cast<const HeadroomCompilerApi*>(
      load_plugin_file(plugin, "headroom_compiler_plugin", HEADROOM_COMPILER_ABI));
  const char* answer = nullptr;
  call_plugin(api.versions, dump_json(parameters.json()).c_str(), &answer);
  if (!compiles) return answer;
  const bool is_quantized_for_rtx =
      plugin.stem() == rtx_plugin && read_onnx(request.at("input").get<std::string>()).quantizes;
  if (is_quantized_for_rtx) refuse_off_rtx(parse_device(device));
  request["parameters"] = parameters.json();
  const fs::path timings = timing_folder(answer, parse_device(device));
  use_cached(timings, silent);
  request["cache"] = timings;
  try {
    call_plugin(api.compile, dump_json(request).c_str(), Stream(parse_device(device)).native(),
                &answer);
  } catch (const Error& error) {
    // It tells only of a failed check of the type, in its code for convolutions.
    if (!is_quantized_for_rtx || !contains(error.what(), "CHECK(dtype == myelinTypeFloat")) throw;
    throw MachineError(
        "TensorRT-RTX has no kernels for a convolution in INT8; leave those out with "
        "keep_precision: [Conv], or install TensorRT 10 or 11: {}",
        error.what());
  }
  return answer;
}

std::string answer_request(const std::string& plugin, const std::string& device,
                           const std::string& request) {
  if (plugin == fp16_converter) {
    if (device == versions_only) return dump_json(fp16_converter_versions());
    return dump_json(convert_to_fp16(read_fp16_request(parse_json(request, "the request"))));
  }
  ensure(plugin == tensorrt_plugin, "a native compiler that Headroom knows");
  return ask_tensorrt(device, parse_json(request, "the request"));
}

}  // namespace

Command native_compiler_command(const std::string& plugin, Device device) {
  return {{own_executable(), compiler_worker_argument, plugin, to_string(device)}};
}

std::map<std::string, std::string> native_compiler_versions(const std::string& plugin,
                                                            const Parameters& parameters,
                                                            Progress& progress) {
  // The worker could install and build what it needs too, but could not show its progress.
  if (Parameters provided = parameters; plugin == tensorrt_plugin)
    provide_tensorrt(provided, progress);
  const TemporaryFolder folder;
  const fs::path request = folder.path() / "request.json";
  const fs::path result = folder.path() / "result.json";
  write_atomically(request, dump_json(parameters.json()));
  const ChildExit exit =
      run_tool({{own_executable(), compiler_worker_argument, plugin, versions_only, request}},
               folder.path() / "log", "Loading " + plugin, progress);
  if (!fs::exists(result)) {
    throw MachineError("the {} plug-in {}{}", plugin, describe(exit),
                       last_output(read_file(folder.path() / "log", 16 * mebibyte)));
  }
  const Json answer = load_json(result);
  if (answer.contains("error"))
    throw Error(static_cast<ExitCode>(answer.at("exit_code").get<int>()), answer["error"]);
  return answer;
}

void run_compiler_worker(const std::string& plugin, const std::string& device,
                         const fs::path& request) {
  become_supervised();
  // A compiler's kernels are no part of the profile of a program that uses the library.
  unsetenv("CUDA_INJECTION64_PATH");
  std::string answer;
  try {
    answer = answer_request(plugin, device, read_file(request, 64 * mebibyte));
  } catch (const std::exception& exception) {
    const Error error = as_error(exception);
    answer = dump_json({{"exit_code", static_cast<int>(error.code())}, {"error", error.what()}});
  }
  write_atomically(request.parent_path() / "result.json", answer);
  std::quick_exit(0);  // Vendor libraries' exit handlers can crash or hang.
}

}  // namespace headroom
