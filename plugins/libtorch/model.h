// A TorchScript file, loaded and made fast.
#pragma once

#include <torch/csrc/jit/api/module.h>

#include <optional>
#include <string>
#include <vector>

namespace headroom::plugin {

struct ModelOptions {
  std::string path;
  c10::Device device = c10::kCPU;
  std::optional<c10::ScalarType> precision;  // Empty keeps the file's.
  bool channels_last = false;
  bool fuse = false;
};

struct ModelInput {
  std::string name;
  c10::ScalarType type;
  std::optional<std::vector<int64_t>> traced_shape;
};

struct Model {
  torch::jit::Module module;
  c10::ScalarType precision = c10::kFloat;
  std::vector<ModelInput> inputs;
  bool channels_last = false;
  std::string fusion_failure;
};

Model load_model(const ModelOptions& options);

// LibTorch's messages end with their cause, after tracebacks.
std::string cause_of(const std::exception& error);

}  // namespace headroom::plugin
