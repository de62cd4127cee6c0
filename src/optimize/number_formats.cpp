#include "optimize/number_formats.h"

#include "base/text.h"
#include "runtime/registry.h"
#include "tasks/presets.h"

namespace headroom {
namespace {

// A GPU of which nothing is known may have any format.
double capability_of(const Target& target) {
  return parse_number(target.compute_capability.value_or("")).value_or(INFINITY);
}

}  // namespace

Texts quantized_formats_of(const Target& target) {
  if (!target.device.is_cuda()) return {"int8"};
  const double capability = capability_of(target);
  Texts formats;
  // The TX2's 6.2 lacks the INT8 instructions that 6.1 brought.
  if (capability == 6.1 || capability >= 7) formats.emplace_back("int8");
  if (capability >= 8.9) formats.emplace_back("fp8");
  if (capability >= 10) formats.emplace_back("nvfp4");
  return formats;
}

void check_number_format(const Step& step, const Target& target, const Block& runtime) {
  if (!step.quantizes()) return;
  const auto precision = step.parameters.get<std::string>("precision");
  if (precision != "int8" &&
      step.parameters.find_if_declared<std::string>("quantizer") == "onnxruntime")
    throw InputError("only the quantizer modelopt makes {}", precision);
  Texts formats = quantized_formats_of(target);
  // ONNX Runtime follows FP8's arithmetic on this machine's CPU, which shows what it would cost.
  const bool is_simulated = precision == "fp8" && !target.device.is_cuda() && target.native;
  if (!contains(formats, precision) && !is_simulated) {
    if (target.device.is_cuda()) formats.insert(formats.begin(), "fp16");
    formats.insert(formats.begin(), "fp32");
    throw MachineError("the {} of {} has no {}; it has {}. --platform names another board",
                       target.device.is_cuda() ? "GPU" : "CPU", target.name, precision,
                       join(formats));
  }
  const std::string& format = type_of(runtime_types(), runtime).format;
  if (precision == "nvfp4" && format != tensorrt_format && (target.native || format != onnx_format))
    throw InputError("only TensorRT runs nvfp4, and {} does not; use --optimize {}", runtime.type,
                     target.native ? "tensorrt" : "onnx");
}

void choose_quantization(ModelSetup& setup) {
  for (Block& optimizer : setup.optimizers) {
    Parameters& parameters = optimizer.parameters;
    if (!parameters.declares("quantization") || parameters.find<std::string>("precision") != "int8")
      continue;
    const bool is_for_cpu = !setup.device.is_cuda() && &optimizer == &setup.optimizers.back();
    const Text asked = parameters.find<std::string>("quantization");
    if (asked.value_or("static") != "static" && !is_for_cpu)
      throw InputError("a dynamically quantized model runs only on a CPU, and cannot be compiled");
    if (asked || !is_for_cpu || type_of(runtime_types(), setup.runtime).format != onnx_format)
      continue;
    parameters.set("quantization",
                   task_of(setup.model_wrapper).quantizes_dynamically ? "dynamic" : "mixed");
  }
}

void suit_quantizer(const Target& target, Parameters& parameters) {
  const bool is_for_gpu =
      target.device.is_cuda() || parameters.get<std::string>("precision") != "int8";
  const auto fill = [&](const char* name, const Json& value) {
    if (parameters.declares(name) && !parameters.has(name)) parameters.set(name, value);
  };
  fill("quantizer", is_for_gpu && parameters.find_if_declared<bool>("symmetric") != false
                        ? "modelopt"
                        : "onnxruntime");
  const bool is_modelopt = parameters.find_if_declared<std::string>("quantizer") == "modelopt";
  fill("symmetric", is_for_gpu || is_modelopt);
  fill("reduce_range", target.saturates_int8 && !is_modelopt);
}

}  // namespace headroom
