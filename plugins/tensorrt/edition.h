// All that differs between TensorRT and TensorRT-RTX. A build of the plug-in has either
// full/edition.cpp or rtx/edition.cpp.
#pragma once

#include <filesystem>
#include <vector>

#include "tensorrt/api.h"

namespace headroom::plugin {

struct Edition {
  const char* name;
  // These are the libraries' names, up to ".so".
  const char* core_library;
  const char* parser_library;
  // A Record carries this text if the plug-in has never run on the real library. It may be null.
  const char* caveat;
  // TensorRT-RTX 1.5 builds the same kernels whether or not its flag allows TF32.
  bool always_takes_tf32 = false;
};

const Edition& edition();

// Refuses parameters that forbid TF32, if this edition would compute in it all the same.
inline void check_tf32(const Json& parameters) {
  if (parameters.at("tf32") == false && edition().always_takes_tf32) {
    throw BadInput(std::string(edition().name) +
                   " always lets FP32 layers compute in TF32; for tf32: false, use ONNXRuntime");
  }
}

// Refuses a library that this build cannot call, and otherwise makes it ready for use. Returns the
// version that its factories are to be given.
int32_t start_library(const TensorRt& tensorrt, int major, int minor, int patch);

// A network that is parsed and configured, and what the builder has to tell about it.
struct BuildJob {
  const Json& request;
  nvinfer1::IBuilder& builder;
  nvinfer1::INetworkDefinition& network;
  nvinfer1::IBuilderConfig& config;
  std::string& target;
  std::vector<std::string>& notes;
  std::vector<std::string>& unhonoured;
};

// Tells whether the builder chooses FP16 by itself, and so needs a weakly typed network.
bool sets_float16(const Json& parameters);

std::unique_ptr<nvinfer1::IHostMemory> build_engine(const BuildJob& job);

// An execution context, with whatever has to live as long as it does.
class Context {
 public:
  // Kernels that are compiled for the engine at run time are kept in the folder `cache`.
  Context(nvinfer1::ICudaEngine& engine, const std::filesystem::path& cache);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  nvinfer1::IExecutionContext* get() const { return native_.get(); }
  nvinfer1::IExecutionContext* operator->() const { return get(); }

  // Saves the kernels that were compiled since the last call, so that the next process starts fast.
  void save_kernels();

 private:
  struct Kernels;
  std::unique_ptr<Kernels> kernels_;
  std::unique_ptr<nvinfer1::IExecutionContext> native_;
};

}  // namespace headroom::plugin
