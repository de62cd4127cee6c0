#include "optimize/plan.h"

#include <map>

#include "base/text.h"
#include "runtime/registry.h"

namespace headroom {
namespace {

using Text = std::optional<std::string>;

bool takes(const OptimizerType& type, const std::string& format) {
  return contains(type.input_formats, format);
}

// It runs in the interpreter that the user chose for the step that it serves.
Step helper_for(const Step& served, const OptimizerType& type) {
  Step step{&type, default_block(type).parameters};
  for (const char* name : {"python", "cache"})
    step.parameters.set(name, served.parameters.get<Json>(name));
  return step;
}

class Planner {
 public:
  explicit Planner(std::string format) : format_(std::move(format)) {}

  // Returns false if there is no way to the step.
  bool add(const Step& step) {
    if (!takes(*step.type, format_) && !(takes(*step.type, onnx_format) && convert(step)))
      return false;
    // A compiler of ONNX takes its precision from the graph.
    if (step.type->compiles && takes(*step.type, onnx_format) && step.takes_samples()) {
      Step lowering = helper_for(step, precision_optimizer());
      for (const ParameterSpec& spec : precision_parameters())
        lowering.parameters.set(spec.name, step.parameters.get<Json>(spec.name));
      // ModelOpt's graphs are shaped for TensorRT's fusions.
      if (step.type->name != tensorrt_compiler_name && !step.parameters.has("quantizer") &&
          step.parameters.get<std::string>("precision") == "int8")
        lowering.parameters.set("quantizer", "onnxruntime");
      append(lowering);
      append(step);
      steps_.back().parameters.set("precision", nullptr);
    } else {
      append(step);
    }
    return true;
  }

  bool reach(const std::string& format) {
    if (format_ == format) return true;
    const auto* maker = find_in(optimizer_types(), format, &OptimizerType::format);
    if (maker == nullptr) return false;
    const Step step{maker, default_block(*maker).parameters};
    return format == onnx_format ? convert(step) : add(step);
  }

  const std::string& format() const { return format_; }
  const std::vector<Step>& steps() const { return steps_; }

 private:
  void append(const Step& step) { format_ = steps_.emplace_back(step).type->format; }

  bool convert(const Step& served) {
    const auto* found = find_where(converter_types(),
                                   [&](const OptimizerType& type) { return takes(type, format_); });
    if (found != nullptr) append(helper_for(served, *found));
    return found != nullptr;
  }

  std::string format_;
  std::vector<Step> steps_;
};

void check_tvm(const Parameters& parameters, const std::string& where, Texts& notes) {
  const auto target = words(parameters.find<std::string>("target").value_or(""));
  if (!target.empty() && (target[0] == "zephyr" || target[0] == "c")) {
    throw MachineError(
        "{}: Headroom does not support TVMCompiler's target {}, for microcontrollers", where,
        target[0]);
  }
  if (parameters.get<bool>("use_tensorrt"))
    notes.push_back(where + ": TVM's package cannot honour use_tensorrt; use TensorRTCompiler.");
}

}  // namespace

bool Step::takes_samples() const {
  return parameters.declares("dataset_percentage") &&
         parameters.find<std::string>("precision").value_or("fp32") != "fp32";
}

bool Step::needs_device() const {
  return type->environment.empty() || (type->compiles && type->environment == "torch");
}

bool Step::fixes_shapes() const { return type->compiles || type->format == litert_format; }

bool Step::quantizes() const {
  return takes_samples() && parameters.get<std::string>("precision") != "fp16";
}

bool Step::is_dynamic() const {
  return parameters.find_if_declared<std::string>("quantization") == "dynamic" &&
         parameters.find<std::string>("precision") == "int8";
}

bool Step::calibrates() const {
  return quantizes() && (!is_dynamic() || parameters.get<bool>("rank_layers") ||
                         parameters.get<int>("keep_worst") > 0);
}

std::vector<Step> plan_steps(const std::string& format, const std::vector<Block>& optimizers,
                             const std::string& runtime_format) {
  Planner planner(format);
  for (const Block& optimizer : optimizers) {
    const OptimizerType& type = type_of(optimizer_types(), optimizer);
    if (!planner.add({&type, optimizer.parameters})) {
      throw InputError("{} takes {} models, and no conversion leads there from {}", type.name,
                       join(type.input_formats, " or "), planner.format());
    }
  }
  if (!planner.reach(runtime_format)) {
    throw InputError(
        "the runtime opens {} models, and no conversion leads there from {}; use {}, or name none",
        runtime_format, planner.format(), runtime_of_format(planner.format()).name);
  }
  return planner.steps();
}

bool has_plan(const std::string& format, const std::vector<Block>& optimizers,
              const Block& runtime) {
  Planner planner(format);
  const auto add = [&](const Block& optimizer) {
    return planner.add({&type_of(optimizer_types(), optimizer), optimizer.parameters});
  };
  return all_of(optimizers, add) && planner.reach(type_of(runtime_types(), runtime).format);
}

Text lowest_precision(const std::vector<Block>& optimizers) {
  Text lowest;
  for (const Block& optimizer : optimizers) {
    const Text precision = optimizer.parameters.find_if_declared<std::string>("precision");
    if (precision && precision != "fp32" && precision != "bf16") lowest = precision;
  }
  return lowest;
}

bool needs_calibration(const std::vector<Block>& optimizers) {
  return any_of(optimizers, [](const Block& optimizer) {
    return Step{nullptr, optimizer.parameters}.calibrates();
  });
}

Text published_path(const std::vector<Block>& optimizers) {
  return optimizers.empty() ? Text()
                            : optimizers.back().parameters.find<std::string>("compiled_model_path");
}

void check_optimizer(const Block& optimizer, const std::string& where, Texts& notes) {
  const Parameters& parameters = optimizer.parameters;
  if (parameters.has("model_framework") && !named_format(optimizer) &&
      parameters.get<std::string>("model_framework") != "any") {
    throw MachineError("{}: Headroom does not support the model_framework {}", where,
                       parameters.get<std::string>("model_framework"));
  }
  const std::string& format = type_of(optimizer_types(), optimizer).format;
  if (format == tvm_format) check_tvm(parameters, where, notes);
  const bool keeps =
      !parameters.find_if_declared<Json>("keep_precision").value_or(Json()).empty() ||
      parameters.find_if_declared<int>("keep_worst") > 0;
  if (keeps && !Step{nullptr, parameters}.takes_samples())
    notes.push_back(where + ": keeping layers' precision has no effect without a lower one.");
}

Text named_format(const Block& optimizer) {
  const std::map<Text, std::string> formats = {{"onnx", onnx_format},
                                               {"keras", keras_format},
                                               {"torch", pytorch_format},
                                               {"tflite", litert_format}};
  const auto* found =
      find_value(formats, optimizer.parameters.find<std::string>("model_framework"));
  return found != nullptr ? *found : Text();
}

}  // namespace headroom
