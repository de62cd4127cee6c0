// The TensorRT compiler: from ONNX to an engine for the GPU that it runs on.
#include "common/cuda_driver.h"
#include "headroom/compiler_plugin.h"
#include "tensorrt/edition.h"
#include "tensorrt/files.h"
#include "tensorrt/shape_profile.h"

namespace headroom::plugin {
namespace {

using nvinfer1::BuilderFlag;

// The builder times kernels on the GPU that is here, and an engine runs on no other kind.
std::string check_target(const Json& target, const HeadroomStream* stream) {
  if (stream == nullptr || target.at("device") != "cuda")
    throw BadInput("TensorRT compiles only for a GPU: use --device cuda");
  CUdevice device = 0;
  CU(cuDeviceGet, &device, stream->device);
  const std::string major =
      std::to_string(device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR));
  const std::string minor =
      std::to_string(device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
  const Json wanted = target.value("compute_capability", Json());
  if (!wanted.is_null() && wanted != major + "." + minor) {
    throw std::runtime_error(
        "a TensorRT engine must be built where it will run: the platform has "
        "compute capability " +
        wanted.get<std::string>() + ", and this GPU has " + major + "." + minor);
  }
  return "sm_" + major + minor;
}

class Build {
 public:
  Build(const Json& request, const HeadroomStream* stream)
      : request_(request),
        target_(check_target(request.at("target"), stream)),
        tensorrt_(load_tensorrt(request.at("parameters"))),
        builder_(tensorrt_.create_builder()),
        network_(own(builder_->createNetworkV2(network_flags()), "TensorRT cannot make a network")),
        parser_(tensorrt_.create_parser(*network_)),
        config_(own(builder_->createBuilderConfig(), "TensorRT cannot configure its builder")) {}

  Json run() {
    check_tf32(request_.at("parameters"));
    parse();
    configure();
    notes_ = add_profiles(*builder_, *config_, *network_, request_);
    const auto plan =
        build_engine({request_, *builder_, *network_, *config_, target_, notes_, unhonoured_});
    write_atomically(request_.at("output"), bytes_of(*plan));
    return {{"precision", sets_float16(request_.at("parameters")) ? Json("float16") : Json()},
            {"target", target_},
            {"notes", notes_},
            {"unhonoured", unhonoured_},
            {"worst_layers", Json::array()}};
  }

 private:
  const Json& parameter(const char* name) const { return request_.at("parameters").at(name); }

  nvinfer1::NetworkDefinitionCreationFlags network_flags() const {
    constexpr auto strongly_typed = nvinfer1::NetworkDefinitionCreationFlag::kSTRONGLY_TYPED;
    return sets_float16(request_.at("parameters")) ? 0
                                                   : 1U << static_cast<uint32_t>(strongly_typed);
  }

  void parse() {
    const std::string file = request_.at("input");
    const auto verbosity = static_cast<int>(nvinfer1::ILogger::Severity::kWARNING);
    if (parser_->parseFromFile(file.c_str(), verbosity)) return;
    const std::string failure = "TensorRT cannot read " + file;
    if (parser_->getNbErrors() == 0) throw BadInput(with_logged_errors(failure));
    const nvonnxparser::IParserError& error = *parser_->getError(0);
    // Of an operator that it lacks, the parser says only "false".
    const std::string reason = error.desc();
    std::string message = failure + ": " + (reason == "false" ? "unsupported operator" : reason);
    if (error.node() >= 0)
      message +=
          std::string(" (in the ") + error.nodeOperator() + " node '" + error.nodeName() + "')";
    if (error.code() == nvonnxparser::ErrorCode::kMODEL_DESERIALIZE_FAILED ||
        error.code() == nvonnxparser::ErrorCode::kINVALID_GRAPH) {
      throw BadInput(message);
    }
    throw std::runtime_error(message);
  }

  void configure() {
    config_->setProfilingVerbosity(nvinfer1::ProfilingVerbosity::kDETAILED);
    config_->setBuilderOptimizationLevel(parameter("opt_level"));
    if (parameter("sparsity") == true) config_->setFlag(BuilderFlag::kSPARSE_WEIGHTS);
    if (parameter("tf32") == false) config_->clearFlag(BuilderFlag::kTF32);
    const Json megabytes = parameter("workspace_mb").is_null()
                               ? request_.at("target").value("memory_mb", Json())
                               : parameter("workspace_mb");
    if (!megabytes.is_null()) {
      config_->setMemoryPoolLimit(
          nvinfer1::MemoryPoolType::kWORKSPACE,
          static_cast<size_t>(1e6 * std::min(megabytes.get<double>(), 1e9)));
    }
    if (parameter("gpu_fallback") == false && parameter("dla_core").is_null())
      unhonoured_.emplace_back("gpu_fallback has no effect without dla_core.");
  }

  // Declared so that each is freed before what it uses.
  const Json& request_;
  std::string target_;
  const TensorRt& tensorrt_;
  std::unique_ptr<nvinfer1::IBuilder> builder_;
  std::unique_ptr<nvinfer1::INetworkDefinition> network_;
  std::unique_ptr<nvonnxparser::IParser> parser_;
  std::unique_ptr<nvinfer1::IBuilderConfig> config_;
  std::vector<std::string> notes_;
  std::vector<std::string> unhonoured_;
};

const char* keep(const Json& answer) {
  static std::string text;
  text = answer.dump(-1, ' ', false, Json::error_handler_t::replace);
  return text.c_str();
}

int versions(const char* parameters, const char** json, HeadroomError* error) {
  return guarded(error, [&] {
    *json = keep({{edition().name, load_tensorrt(Json::parse(parameters)).version}});
  });
}

int compile(const char* request, const HeadroomStream* stream, const char** json,
            HeadroomError* error) {
  return guarded(error, [&] {
    log_progress();
    *json = keep(Build(Json::parse(request), stream).run());
  });
}

}  // namespace
}  // namespace headroom::plugin

HEADROOM_EXPORT const HeadroomCompilerApi* headroom_compiler_plugin() {
  static const HeadroomCompilerApi table = {HEADROOM_COMPILER_ABI, headroom::plugin::versions,
                                            headroom::plugin::compile};
  return &table;
}
