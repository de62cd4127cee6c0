#include "onnxruntime/options.h"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>

namespace headroom::plugin {
namespace {

using Options = std::map<std::string, std::string>;

// The two providers have the same four calls under different names.
template <typename Native>
struct ProviderCalls {
  OrtStatus* (*create)(Native**);
  OrtStatus* (*update)(Native*, const char* const*, const char* const*, size_t);
  OrtStatus* (*set_pointer)(Native*, const char*, void*);
  OrtStatus* (*append)(OrtSessionOptions*, const Native*);
  void (*release)(Native*);
};

template <typename Native>
void append_provider(const ProviderCalls<Native>& calls, const Options& options, void* stream,
                     Ort::SessionOptions& session) {
  Native* made = nullptr;
  Ort::ThrowOnError(calls.create(&made));
  const std::unique_ptr<Native, void (*)(Native*)> native(made, calls.release);
  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (const auto& [key, value] : options) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
  const Ort::Status updated(calls.update(made, keys.data(), values.data(), keys.size()));
  if (!updated.IsOK()) {
    // This call is also the one that loads the provider's library.
    const std::string message = updated.GetErrorMessage();
    if (message.find("provider option") == std::string::npos) throw std::runtime_error(message);
    throw BadInput("ONNX Runtime refuses provider_options: " + message);
  }
  Ort::ThrowOnError(calls.set_pointer(made, "user_compute_stream", stream));
  Ort::ThrowOnError(calls.append(session, made));
}

// A GPU provider serves one copy of ONNX Runtime, which it finds by the name of this small library.
// A program that has loaded a copy of its own, as by `import onnxruntime`, would crash ours.
bool has_foreign_bridge() {
  void* bridge = dlopen("libonnxruntime_providers_shared.so", RTLD_LAZY | RTLD_NOLOAD);
  Dl_info found{};
  if (bridge == nullptr || dladdr(dlsym(bridge, "Provider_GetHost"), &found) == 0) return false;
  const std::filesystem::path own = load_onnxruntime("").file;
  std::error_code absent;
  return !std::filesystem::equivalent(std::filesystem::path(found.dli_fname).parent_path(),
                                      own.parent_path(), absent) ||
         dlopen("libonnxruntime_providers_cuda.so", RTLD_LAZY | RTLD_NOLOAD) != nullptr;
}

void require_provider(const std::string& provider) {
  static const bool is_taken = has_foreign_bridge();
  if (is_taken) {
    throw std::runtime_error(
        "this process has loaded another ONNX Runtime, and only one of them can use the GPU; "
        "load this model first, or name no runtime, for TensorRT");
  }
  if (std::ranges::count(Ort::GetAvailableProviders(), provider) > 0) return;
  const OnnxRuntime runtime = load_onnxruntime("");
  throw std::runtime_error("ONNX Runtime " + runtime.version + " (" + runtime.file +
                           ") was built without " + provider +
                           "; name a GPU build with HEADROOM_ONNXRUNTIME, or name no runtime, for "
                           "TensorRT");
}

Options provider_options(const std::string& provider, const Json& request, bool cuda_graph) {
  const Json& parameters = request.at("parameters");
  Options options;
  if (provider == tensorrt_provider) {
    // Without the cache, capturing and every repeat would build the engine again.
    std::filesystem::create_directories(request.at("cache").get<std::string>());
    options = {{"trt_engine_cache_enable", "1"}, {"trt_engine_cache_path", request.at("cache")}};
    if (cuda_graph) options["trt_cuda_graph_enable"] = "1";
  } else {
    if (!parameters.at("tf32").get<bool>()) options["use_tf32"] = "0";
    const bool is_first = parameters.at("execution_providers").at(0) == provider;
    if (cuda_graph && is_first) options["enable_cuda_graph"] = "1";
  }
  for (const auto& given : parameters.at("provider_options").items()) {
    const bool for_tensorrt = given.key().starts_with("trt_");
    if (for_tensorrt == (provider == tensorrt_provider)) options[given.key()] = given.value();
  }
  return options;
}

GraphOptimizationLevel optimization_level(const std::string& name) {
  if (name == "none") return ORT_DISABLE_ALL;
  if (name == "basic") return ORT_ENABLE_BASIC;
  return name == "extended" ? ORT_ENABLE_EXTENDED : ORT_ENABLE_ALL;
}

}  // namespace

Configuration configure(const Json& request, const HeadroomStream* stream, bool cuda_graph) {
  const Json& parameters = request.at("parameters");
  Configuration result;
  Ort::SessionOptions& session = result.options;
  session.SetIntraOpNumThreads(parameters.at("threads"));
  session.SetGraphOptimizationLevel(optimization_level(parameters.at("graph_optimization")));
  for (const auto& entry : parameters.at("session_options").items()) {
    session.AddConfigEntry(entry.key().c_str(), entry.value().get<std::string>().c_str());
  }
  if (const std::string folder = request.at("profile"); !folder.empty())
    session.EnableProfiling((folder + "/layers").c_str());
  if (const std::string file = request.value("optimized_model", ""); !file.empty())
    session.SetOptimizedModelFilePath(file.c_str());
  if (stream == nullptr) return result;

  // With FP16 scales, that pass divides biases in FP16, and they overflow.
  if (constexpr const char* disabled = "optimization.disable_specified_optimizers";
      !parameters.at("session_options").contains(disabled))
    session.AddConfigEntry(disabled, "WeightBiasQuantization");
  session.SetLogSeverityLevel(ORT_LOGGING_LEVEL_VERBOSE);  // For the placement of nodes.
  const OrtApi& api = Ort::GetApi();
  for (const std::string provider : parameters.at("execution_providers")) {
    if (provider == cpu_provider) continue;
    require_provider(provider);
    Options options = provider_options(provider, request, cuda_graph);
    options["device_id"] = std::to_string(stream->device);
    if (provider == tensorrt_provider) {
      append_provider<OrtTensorRTProviderOptionsV2>(
          {api.CreateTensorRTProviderOptions, api.UpdateTensorRTProviderOptions,
           api.UpdateTensorRTProviderOptionsWithValue,
           api.SessionOptionsAppendExecutionProvider_TensorRT_V2,
           api.ReleaseTensorRTProviderOptions},
          options, stream->handle, session);
    } else {
      append_provider<OrtCUDAProviderOptionsV2>(
          {api.CreateCUDAProviderOptions, api.UpdateCUDAProviderOptions,
           api.UpdateCUDAProviderOptionsWithValue,
           api.SessionOptionsAppendExecutionProvider_CUDA_V2, api.ReleaseCUDAProviderOptions},
          options, stream->handle, session);
    }
    result.providers[provider] = options;
  }
  return result;
}

}  // namespace headroom::plugin
