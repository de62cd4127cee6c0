#include "optimize/model_format.h"

#include "model/source/model_files.h"
#include "optimize/plan.h"
#include "tasks/original_model.h"
#include "tasks/presets.h"

namespace headroom {
namespace {

[[noreturn]] void refuse_unknown(const Resource& model) {
  if (!model.is_remote() && !fs::exists(model.path)) throw file_error("read", model.path, ENOENT);
  const auto other_formats = words(".safetensors .pte .pb");
  if (contains(other_formats, lower(fs::path(model.file_name()).extension().string()))) {
    throw MachineError("no runtime of Headroom's opens {}; convert it to ONNX or TorchScript",
                       model.display);
  }
  throw InputError(
      "cannot tell what {} is: a scenario ends in .yml or .json, and a model in such as .onnx or "
      ".pt; for another name, add --set runtime.type=ONNXRuntime",
      model.display);
}

}  // namespace

std::string guess_format(const ModelSetup& setup, const RuntimeType* runtime) {
  if (const Text& format = task_of(setup.model_wrapper).format) return *format;
  if (needs_export(setup)) return onnx_format;
  if (setup.model_location.empty()) return pytorch_format;
  const Resource model = parse_resource(setup.model_location);
  const Block* first = setup.optimizers.empty() ? nullptr : setup.optimizers.data();
  const Text named = first != nullptr ? named_format(*first) : Text();
  const bool needs_module =
      first != nullptr ? type_of(optimizer_types(), *first).input_formats.front() == pytorch_format
                       : runtime != nullptr &&
                             (runtime->plugin == "libtorch" || runtime->format == pytorch_format);
  const bool has_architecture = setup.model_wrapper.parameters.has("architecture");
  if (is_folder(model)) {
    // What a repository holds is known only once it is fetched.
    Progress silent;
    const bool may_be_onnx = model.is_repository() ||
                             (holds_onnx_model(model, silent) && !holds_torch_model(model, silent));
    return needs_module || named == pytorch_format || has_random_weights(setup) || !may_be_onnx
               ? pytorch_format
               : onnx_format;
  }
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

std::string usual_runtime(const ModelSetup& setup) {
  if (const Text& format = task_of(setup.model_wrapper).format)
    return runtime_of_format(*format).name;
  if (!setup.optimizers.empty())
    return runtime_of_format(type_of(optimizer_types(), setup.optimizers.back()).format).name;
  const Resource model = parse_resource(setup.model_location);
  if (setup.model_location.empty() || is_folder(model)) return runtime_of_format(onnx_format).name;
  const RuntimeType* type = runtime_for(model.file_name());
  if (type == nullptr) refuse_unknown(model);
  // A checkpoint runs where its architecture does on random weights.
  const bool is_checkpoint = setup.model_wrapper.parameters.has("architecture") &&
                             type->format == torchscript_format &&
                             guess_format(setup) != torchscript_format;
  return is_checkpoint ? runtime_of_format(onnx_format).name : type->name;
}

bool is_of_framework(const std::string& format, const std::string& named) {
  return format == named || (named == pytorch_format && format == torchscript_format);
}

}  // namespace headroom
