#include "optimize/step.h"

#include "base/installation.h"
#include "base/resource/digest.h"
#include "hardware/software/python.h"
#include "model/source/conversion.h"
#include "optimize/native_compiler.h"
#include "runtime/registry.h"

namespace headroom {
namespace {

bool is_nvfp4(const Step& step) {
  return step.parameters.find_if_declared<std::string>("precision") == "nvfp4";
}

// The FP16 conversion stands alone, or goes with the quantizer for the layers that it leaves out.
bool makes_fp16(const Step& step, const Target& target) {
  if (step.type->name != onnx_compiler || !step.takes_samples() || step.is_dynamic()) return false;
  if (is_nvfp4(step)) return true;
  const Text others = step.parameters.find<std::string>("unquantized_precision");
  return !step.quantizes() || (others ? others == "fp16" : target.device.is_cuda());
}

// An export needs no CUDA, whatever it is for. A compiler needs it to make code for a GPU.
Device tool_device(const Step& step, const Target& target) {
  if (!step.type->compiles) return {};
  return implied_device({step.type->name, step.parameters}).value_or(target.device);
}

// Returns a conversion with only its commands and their versions.
Conversion find_tool(const Step& step, const Target& target, Progress& progress) {
  const OptimizerType& type = *step.type;
  if (!target.native && step.needs_device()) {
    throw MachineError("{} must run on the device that it compiles for, which is {}", type.name,
                       target.name);
  }
  if (type.environment.empty()) {
    return {type.name,
            {native_compiler_command(type.adapter, target.device)},
            native_compiler_versions(type.adapter, step.parameters, progress)};
  }
  Conversion tool{type.name};
  const bool is_fp16 = makes_fp16(step, target);
  if (!is_fp16 || step.quantizes()) {
    const bool is_modelopt = step.quantizes() && step.parameters.find_if_declared<std::string>(
                                                     "quantizer") == "modelopt";
    const Python python = find_python(is_modelopt ? "modelopt" : type.environment,
                                      step.parameters.find<std::string>("python"), progress,
                                      tool_device(step, target));
    tool = {type.name, {python.with({"convert", type.adapter})}, python.versions};
  }
  if (is_fp16) {
    // ModelOpt packs NVFP4 from FP16 weights.
    tool.commands.insert(is_nvfp4(step) ? tool.commands.begin() : tool.commands.end(),
                         native_compiler_command(fp16_converter, Device()));
    tool.versions.merge(native_compiler_versions(fp16_converter, step.parameters, progress));
  }
  return tool;
}

Json inputs_json(const Examples& examples) {
  Json inputs = Json::array();
  for (size_t i = 0; i < examples.shapes.size(); ++i) {
    const TensorSpec& spec = examples.declared[i];
    std::vector<size_t> open;
    // Where a module declares nothing, only a batch and named axes are known to be free.
    for (size_t axis = 0; axis < examples.shapes[i].size(); ++axis) {
      const Texts& names = examples.named[i].axis_names;
      const bool is_named = axis < names.size() && examples.axes.contains(names[axis]);
      if (spec.shape ? spec.shape->at(axis) < 0 : axis == 0 || is_named) open.push_back(axis);
    }
    inputs.push_back({{"name", spec.name},
                      {"type", name_of(spec.type)},
                      {"shape", examples.shapes[i]},
                      {"dynamic_axes", open}});
    if (any_of(examples.resident_inputs,
               [&](const auto& start) { return spec.name.starts_with(start); }))
      inputs.back()["is_resident"] = true;
  }
  return inputs;
}

Json identity_of(const Step& step, const Json& request, const Examples& examples,
                 const Target& target) {
  Json parameters = request.at("parameters");
  for (const char* name : {"compiled_model_path", "model_framework", "cache", "python", "location"})
    parameters.erase(name);
  Json key = {parameters, request.at("inputs"), examples.identity};
  if (makes_fp16(step, target)) key.push_back(build_id());
  if (!examples.exact_shapes.empty()) key.push_back(examples.exact_shapes);
  // An export gives some layers another form for a GPU.
  if (contains(step.type->input_formats, pytorch_format)) key.push_back(target.device.is_cuda());
  if (step.type->compiles) key.push_back({request.at("target"), target.hardware});
  for (const std::string& library :
       step.parameters.find_if_declared<Texts>("plugins").value_or(Texts()))
    key.push_back(fs::is_regular_file(library) ? sha256_of_file(library) : library);
  return key;
}

}  // namespace

OptimizationStep run_step(const Step& step, const FetchedModel& input, const Examples& examples,
                          const Target& target, Progress& progress,
                          const std::function<void()>& before_converting) {
  Conversion conversion = find_tool(step, target, progress);
  conversion.extension = step.type->extension();
  conversion.request = {{"parameters", step.parameters.json()},
                        {"inputs", inputs_json(examples)},
                        {"target", request_json(target)}};
  if (!examples.exact_shapes.empty()) conversion.request["exact_shapes"] = examples.exact_shapes;
  conversion.request["parameters"].update(input.recipe);
  conversion.identity = identity_of(step, conversion.request, examples, target);
  conversion.reads_cache = step.parameters.get<bool>("cache");
  conversion.write_samples = examples.write;
  OptimizationStep result = convert_model(conversion, input, progress, before_converting);
  result.format = step.type->format;
  if (step.calibrates())
    std::tie(result.calibration, result.calibration_count) =
        std::tie(examples.origin, examples.count);
  return result;
}

void publish(const OptimizationStep& result, const fs::path& path, Progress& progress) {
  const fs::path target = fs::absolute(path);
  const fs::path model = result.path;
  for (const fs::path& file : entries_of(model.parent_path())) {
    if (file != model) copy_output(file, target.parent_path() / file.filename(), progress);
  }
  copy_output(model, target, progress);
  // `test` takes a compiled model only if it is newer than the original.
  fs::last_write_time(target, fs::file_time_type::clock::now());
}

}  // namespace headroom
