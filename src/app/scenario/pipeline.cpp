#include "app/scenario/pipeline.h"

#include "base/resource/uri.h"
#include "base/text.h"
#include "model/source/torch_files.h"
#include "optimize/plan.h"
#include "runtime/registry.h"
#include "tasks/original_model.h"
#include "tasks/presets.h"

namespace headroom {
namespace {

constexpr size_t max_optimizers = 32;

bool is_folder(const Resource& model) {
  return model.is_repository() || (!model.is_remote() && fs::is_directory(model.path));
}

[[noreturn]] void refuse_unknown(const Resource& model) {
  if (!model.is_remote() && !fs::exists(model.path)) throw file_error("read", model.path, ENOENT);
  const auto other_formats = words(".safetensors .pte .pb");
  if (std::ranges::count(other_formats, lower(fs::path(model.file_name()).extension().string())) >
      0) {
    throw MachineError("no runtime of Headroom's opens {}; convert it to ONNX or TorchScript",
                       model.display);
  }
  throw InputError(
      "cannot tell what {} is: a scenario ends in .yml or .json, and a model in such as .onnx or "
      ".pt; for another name, add --set runtime.type=ONNXRuntime",
      model.display);
}

// From its name, and from what is to read it. A file that is not here yet may turn out otherwise.
std::string guess_format(const Scenario& scenario, const RuntimeType* runtime) {
  if (const Text& format = task_of(scenario.model_wrapper).format) return *format;
  if (needs_export(scenario)) return onnx_format;
  if (scenario.model_location.empty()) return pytorch_format;
  const Resource model = parse_resource(scenario.model_location);
  const Block* first = scenario.optimizers.empty() ? nullptr : scenario.optimizers.data();
  const Text named = first != nullptr ? named_format(*first) : Text();
  const bool needs_module =
      first != nullptr ? type_of(optimizer_types(), *first).input_formats.front() == pytorch_format
                       : runtime != nullptr &&
                             (runtime->plugin == "libtorch" || runtime->format == pytorch_format);
  const bool has_architecture = scenario.model_wrapper.parameters.has("architecture");
  if (is_folder(model))
    return needs_module || named == pytorch_format || has_random_weights(scenario) ||
                   !model.is_repository()
               ? pytorch_format
               : onnx_format;
  if (const RuntimeType* usual = runtime_for(model.file_name())) {
    const bool is_module = model.is_remote()
                               ? has_architecture || (needs_module && first != nullptr)
                               : is_pickle(model.path);
    return usual->format == torchscript_format && is_module ? pytorch_format : usual->format;
  }
  if (named) return *named;
  if (runtime == nullptr || first != nullptr) refuse_unknown(model);
  return runtime->format;
}

void read_optimizers(const ScenarioSource& source, Scenario& scenario) {
  const std::span<const Node> nodes = source.optimizers();
  if (nodes.size() > max_optimizers)
    nodes[0].fail("a scenario has at most {} optimizers", max_optimizers);
  for (const Node& node : nodes) {
    check_optimizer(
        scenario.optimizers.emplace_back(source.read("optimizers", node, scenario.notes)),
        node.where, scenario.notes);
  }
}

// A runtime's save_model_path names the file to run, which optimizers or a conversion make first.
void locate_model(const Node* saved, Scenario& scenario) {
  const Parameters& wrapper = scenario.model_wrapper.parameters;
  if (has_random_weights(scenario) && wrapper.has("architecture")) return;
  const std::string& wrapped = scenario.model_location = wrapper.get<std::string>("model_path");
  if (saved == nullptr || saved->text == wrapped) return;
  const Resource file = parse_resource(saved->text);
  if (!scenario.optimizers.empty()) {
    const Text made =
        scenario.optimizers.back().parameters.find<std::string>("compiled_model_path");
    if (!made || fs::weakly_canonical(*made) != fs::weakly_canonical(file.path))
      scenario.notes.push_back(
          saved->where + ": save_model_path has no effect. The last optimizer's result runs.");
    return;
  }
  const RuntimeType* of_wrapped = runtime_for(parse_resource(wrapped).file_name());
  if (!file.is_remote() && !fs::exists(file.path) && of_wrapped != nullptr &&
      of_wrapped != runtime_for(file.file_name())) {
    scenario.notes.push_back(
        fmt::format("{} is not there, so {} is converted for the runtime.", saved->text, wrapped));
    return;
  }
  scenario.notes.push_back(
      fmt::format("The model that runs is the runtime's {}, not {}.", saved->text, wrapped));
  scenario.model_location = saved->text;
}

std::string usual_runtime(const Scenario& scenario) {
  if (const Text& format = task_of(scenario.model_wrapper).format)
    return runtime_of_format(*format).name;
  if (!scenario.optimizers.empty())
    return runtime_of_format(type_of(optimizer_types(), scenario.optimizers.back()).format).name;
  const Resource model = parse_resource(scenario.model_location);
  if (scenario.model_location.empty() || is_folder(model))
    return runtime_of_format(onnx_format).name;
  const RuntimeType* type = runtime_for(model.file_name());
  if (type == nullptr) refuse_unknown(model);
  // A checkpoint runs where its architecture does on random weights.
  const bool is_checkpoint = scenario.model_wrapper.parameters.has("architecture") &&
                             type->format == torchscript_format &&
                             guess_format(scenario, nullptr) != torchscript_format;
  return is_checkpoint ? runtime_of_format(onnx_format).name : type->name;
}

void note_frameworks(const ScenarioSource& source, Scenario& scenario) {
  std::string format = scenario.model_format;
  for (size_t i = 0; i < scenario.optimizers.size(); ++i) {
    const Text named = named_format(scenario.optimizers[i]);
    if (named && named != format && !(named == pytorch_format && format == torchscript_format)) {
      scenario.notes.push_back(fmt::format("{}: model_framework says {}, but the input is {}.",
                                           source.optimizers()[i].where, *named, format));
    }
    format = type_of(optimizer_types(), scenario.optimizers[i]).format;
  }
}

// What an engine was built with, it needs to run.
void share_with_runtime(const Block& compiler, Parameters& runtime) {
  for (const ParameterSpec& spec : tensorrt_parameters()) {
    if (runtime.get<Json>(spec.name).empty())
      runtime.set(spec.name, compiler.parameters.get<Json>(spec.name));
  }
}

}  // namespace

std::string format_of_model(const Scenario& scenario) { return guess_format(scenario, nullptr); }

void read_pipeline(const ScenarioSource& source, Scenario& scenario) {
  read_optimizers(source, scenario);
  const std::optional<Node> saved = source.given_location("runtime", "save_model_path");
  locate_model(saved ? &*saved : nullptr, scenario);
  const bool is_named = source.names_type("runtime");
  scenario.runtime =
      source.read("runtime", scenario.notes, is_named ? "" : usual_runtime(scenario));
  const RuntimeType& runtime = type_of(runtime_types(), scenario.runtime);
  scenario.model_format = guess_format(scenario, &runtime);
  plan_steps(scenario.model_format, scenario.optimizers, runtime.format);
  note_frameworks(source, scenario);

  Parameters& parameters = scenario.runtime.parameters;
  if (runtime.format == tensorrt_format && !scenario.optimizers.empty() &&
      scenario.optimizers.back().parameters.find_if_declared<Json>("plugins"))
    share_with_runtime(scenario.optimizers.back(), parameters);
}

}  // namespace headroom
