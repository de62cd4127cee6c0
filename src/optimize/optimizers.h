// Lists the `optimizers` of a scenario, and the converters that Headroom puts between them.
#pragma once

#include "base/block.h"
#include "base/tensor.h"

namespace headroom {

struct OptimizerType : BlockType {
  Texts input_formats;
  std::string format;
  // These name a module in python/adapters and its environment. With no environment, the adapter is
  // a plug-in.
  std::string adapter;
  std::string environment;
  // The result is machine code, for one target and as a rule for one shape.
  bool compiles = false;

  const std::string& extension() const;
};

inline constexpr const char* onnx_compiler = "ONNXCompiler";
inline constexpr const char* tensorrt_compiler_name = "TensorRTCompiler";

const Registry<OptimizerType>& optimizer_types();
// Returns the converters to ONNX, which a scenario never names.
const Registry<OptimizerType>& converter_types();

// Returns the parameters of ONNXCompiler that lower the precision, which the compilers of ONNX pass
// on to it.
ParameterSpecs precision_parameters();

// Returns the optimizer that lowers the precision and leaves the choice of runtime open.
const OptimizerType& precision_optimizer();
// Returns an optimizer of this type with the parameters of `model`, as far as it has them.
Block optimizer_like(const Block& model, const OptimizerType& type, const Json& precision);

// Gives the runtime what its engine was built with, which it needs to run that engine.
void inherit_build_settings(const Block& compiler, Block& runtime);

// Tells whether files of this format are compiled for one target.
bool is_machine_code(const std::string& format);

// Returns the device that an optimizer's own parameters name, if they do.
std::optional<Device> implied_device(const Block& optimizer);

}  // namespace headroom
