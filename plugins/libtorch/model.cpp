#include "libtorch/model.h"

#include <caffe2/serialize/inline_container.h>
#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/serialization/import.h>
#include <torch/csrc/jit/serialization/import_read.h>

#include "common/boundary.h"

namespace headroom::plugin {
namespace {

// torch.jit.trace stores its example in the file. Scripted modules have none.
std::vector<c10::IValue> traced_inputs(const std::string& path) {
  caffe2::serialize::PyTorchStreamReader reader(path);
  if (!reader.hasRecord("traced_inputs.pkl")) return {};
  const auto by_method = torch::jit::readArchiveAndTensors("traced_inputs", "", "traced_inputs/",
                                                           {}, {}, c10::kCPU, reader)
                             .toGenericDict();
  if (!by_method.contains("forward")) return {};
  return by_method.at("forward").toList().vec();
}

torch::jit::Module read_module(const ModelOptions& options) {
  try {
    return torch::jit::load(options.path, options.device);
  } catch (const c10::OutOfMemoryError&) {
    throw;
  } catch (const std::exception& error) {
    throw BadInput(options.path +
                   " is not a whole TorchScript file, as torch.jit.save writes (torch.save does "
                   "not): " +
                   cause_of(error));
  }
}

// Null unless the node is a constant tensor.
const at::Tensor* tensor_of(const torch::jit::Node& node) {
  const bool has_one = node.kind() == c10::prim::Constant && node.hasAttribute(c10::attr::value) &&
                       node.kindOf(c10::attr::value) == torch::jit::AttributeKind::t;
  return has_one ? &node.t(c10::attr::value) : nullptr;
}

// The tracer stores Python's numbers as tensors, which loading has put on the GPU with the weights.
// Arithmetic on shapes would then wait for the GPU, which no CUDA graph allows.
void keep_numbers_on_host(torch::jit::Block& block) {
  for (torch::jit::Node* node : block.nodes()) {
    for (torch::jit::Block* inner : node->blocks()) keep_numbers_on_host(*inner);
    const at::Tensor* constant = tensor_of(*node);
    if (constant == nullptr || constant->dim() > 0 ||
        (constant->scalar_type() != c10::kLong && constant->scalar_type() != c10::kDouble))
      continue;
    const at::Tensor number = constant->cpu();
    node->t_(c10::attr::value, number)->output()->inferTypeFrom(number);
  }
}

// A frozen module has no parameters left: its weights are constants of the graph.
std::optional<c10::ScalarType> weight_type(const torch::jit::Module& module) {
  for (const at::Tensor& parameter : module.parameters()) {
    if (parameter.is_floating_point()) return parameter.scalar_type();
  }
  for (const torch::jit::Node* node : module.get_method("forward").graph()->nodes()) {
    const at::Tensor* constant = tensor_of(*node);
    if (constant != nullptr && constant->is_floating_point() && constant->dim() > 1)
      return constant->scalar_type();
  }
  return {};
}

// Module::to would also turn integer buffers, such as positions, into floats.
void convert_weights(const ModelOptions& options, const torch::jit::Module& module, Model& model) {
  const auto convert = [&](const at::Tensor& weight) {
    if (!weight.is_floating_point()) return;
    at::Tensor converted = weight.to(options.precision.value_or(weight.scalar_type()));
    if (options.channels_last && weight.dim() == 4) {
      converted = converted.contiguous(c10::MemoryFormat::ChannelsLast);
      model.channels_last = true;
    }
    weight.set_data(converted);
  };
  for (const at::Tensor& parameter : module.parameters()) convert(parameter);
  for (const at::Tensor& buffer : module.buffers()) convert(buffer);
}

std::vector<ModelInput> read_inputs(const ModelOptions& options, const torch::jit::Module& module,
                                    c10::ScalarType precision) {
  const std::vector<c10::IValue> examples = traced_inputs(options.path);
  const auto& arguments = module.get_method("forward").function().getSchema().arguments();
  std::vector<ModelInput> inputs;
  // The first argument is the module itself.
  for (size_t i = 1; i < arguments.size() && !arguments[i].default_value(); ++i) {
    if (arguments[i].type()->kind() != c10::TypeKind::TensorType) {
      throw BadInput("the model's input '" + arguments[i].name() + "' is " +
                     arguments[i].type()->str() + "; only tensors can be fed");
    }
    ModelInput& input = inputs.emplace_back(ModelInput{arguments[i].name(), precision});
    if (i <= examples.size() && examples[i - 1].isTensor()) {
      const at::Tensor& example = examples[i - 1].toTensor();
      input.traced_shape = example.sizes().vec();
      if (!example.is_floating_point()) input.type = example.scalar_type();
    }
  }
  return inputs;
}

}  // namespace

Model load_model(const ModelOptions& options) {
  Model model;
  torch::jit::Module module = read_module(options);
  if (!module.find_method("forward")) throw BadInput(options.path + " has no forward method");
  const bool frozen = !module.hasattr("training");
  if (!frozen) module.eval();
  for (const torch::jit::Module& part : module.modules()) {
    for (const torch::jit::Method& method : part.get_methods())
      keep_numbers_on_host(*method.graph()->block());
  }
  convert_weights(options, module, model);

  model.precision = weight_type(module).value_or(options.precision.value_or(c10::kFloat));
  if (options.precision && model.precision != *options.precision) {
    throw BadInput(options.path +
                   " was frozen in another precision; save it before torch.jit.freeze");
  }
  if (frozen) model.channels_last = options.channels_last;
  model.inputs = read_inputs(options, module, *model.precision);

  try {
    if (options.fuse) module = torch::jit::optimize_for_inference(module);
  } catch (const std::exception& error) {
    model.fusion_failure = cause_of(error);
  }
  model.forward = [module](const std::vector<at::Tensor>& inputs) mutable {
    return module.forward({inputs.begin(), inputs.end()});
  };
  return model;
}

std::string cause_of(const std::exception& error) {
  const auto* own = dynamic_cast<const c10::Error*>(&error);
  std::string text = own != nullptr ? own->what_without_backtrace() : error.what();
  if (const size_t last = text.rfind("\nRuntimeError: "); last != std::string::npos) {
    text.erase(0, last + std::string_view("\nRuntimeError: ").size());
  }
  text.erase(0, text.find_first_not_of('\n'));
  return text.substr(0, text.find('\n'));
}

}  // namespace headroom::plugin
