// TensorRT-RTX, which builds an engine in seconds and compiles its kernels when it is loaded.
#include "tensorrt/edition.h"

#include "tensorrt/files.h"

namespace headroom::plugin {
namespace {

// Its tables were reordered in 1.5, so only versions that were checked are called.
constexpr int oldest_minor = 5;
constexpr int newest_minor = 6;

}  // namespace

const Edition& edition() {
  static constexpr Edition rtx = {"TensorRT-RTX", "libtensorrt_rtx", "libtensorrt_onnxparser_rtx",
                                  nullptr, true};
  return rtx;
}

int32_t start_library(const TensorRt& tensorrt, int major, int minor, int patch) {
  if (major != NV_TENSORRT_MAJOR || minor < oldest_minor || minor > newest_minor) {
    throw std::runtime_error(tensorrt.file + " is TensorRT-RTX " + tensorrt.version +
                             ", and Headroom can call 1." + std::to_string(oldest_minor) +
                             " and 1." + std::to_string(newest_minor) +
                             "; name no library, and it installs one that fits");
  }
  return (10000 * major) + (100 * minor) + patch;
}

bool sets_float16(const Json& /*parameters*/) { return false; }

std::unique_ptr<nvinfer1::IHostMemory> build_engine(const BuildJob& job) {
  const Json& parameters = job.request.at("parameters");
  if (!parameters.at("dla_core").is_null()) check_dla_core(parameters.at("dla_core"), 0);
  if (!parameters.at("timing_cache").is_null())
    job.unhonoured.emplace_back("timing_cache has no effect on TensorRT-RTX, which times nothing.");
  // By default it builds for several generations of desktop GPUs, which may not include this one.
  // An H100 runs those too, and their attention is up to 2.5 times as fast as its own.
  check(job.target == "sm_90" ||
            (job.config.setNbComputeCapabilities(1) &&
             job.config.setComputeCapability(nvinfer1::ComputeCapability::kCURRENT, 0)),
        "TensorRT-RTX does not support this GPU");
  auto plan = own(job.builder.buildSerializedNetwork(job.network, job.config),
                  "TensorRT-RTX cannot build the engine");
  // It also builds for a GPU that it then refuses to run on, and such an engine must not be kept.
  const auto runtime = load_tensorrt(parameters).create_runtime();
  own(runtime->deserializeCudaEngine(plan->data(), plan->size()),
      "TensorRT-RTX cannot run an engine on this GPU");
  return plan;
}

struct Context::Kernels {
  std::filesystem::path file;
  size_t saved_bytes = 0;
  std::unique_ptr<nvinfer1::IRuntimeCache> cache;
  std::unique_ptr<nvinfer1::IRuntimeConfig> config;
};

Context::Context(nvinfer1::ICudaEngine& engine, const std::filesystem::path& cache)
    : kernels_(std::make_unique<Kernels>()) {
  constexpr const char* failure = "TensorRT-RTX cannot make the engine ready to run";
  kernels_->file = cache / "kernels";
  kernels_->config = own(engine.createRuntimeConfig(), failure);
  // By default a new shape runs on slow kernels until a thread has compiled its own, and those
  // would be the ones that are timed and captured.
  kernels_->config->setDynamicShapesKernelSpecializationStrategy(
      nvinfer1::DynamicShapesKernelSpecializationStrategy::kEAGER);
  kernels_->cache = own(kernels_->config->createRuntimeCache(), failure);
  if (std::filesystem::exists(kernels_->file)) {
    const std::string stored = read_file(kernels_->file);
    // It declines what another GPU or driver has left, and then compiles again.
    if (kernels_->cache->deserialize(stored.data(), stored.size()))
      kernels_->saved_bytes = stored.size();
    with_logged_errors("");
  }
  check(kernels_->config->setRuntimeCache(*kernels_->cache), failure);
  native_ = own(engine.createExecutionContext(kernels_->config.get()), failure);
}

Context::~Context() = default;

void Context::save_kernels() {
  const auto bytes = own(kernels_->cache->serialize(), "TensorRT-RTX cannot save its kernels");
  if (std::exchange(kernels_->saved_bytes, bytes->size()) != bytes->size())
    write_to_cache(kernels_->file, bytes_of(*bytes));
}

}  // namespace headroom::plugin
