#include "tasks/plain_graph/plain_graph.h"

namespace headroom {
namespace {

bool may_be_picture(const TensorSpec& input) {
  const auto is_colours = [](int64_t size) { return size == 1 || size == 3; };
  const Shape shape = likely_shape(input).value_or(Shape());
  return shape.size() == 4 && (is_colours(shape[1]) || is_colours(shape[3]));
}

Tensor tensor_of(const Value& value) {
  const auto* plane = std::get_if<Plane>(&value);
  if (plane == nullptr) return std::get<Tensor>(value);
  Tensor tensor = Tensor::allocate("", DataType::float32, {plane->size.height, plane->size.width});
  std::ranges::copy(plane->values, reinterpret_cast<float*>(tensor.data));
  return tensor;
}

// Axes of size 1 may come and go. Any other change of shape would scramble the values.
Tensor shaped_for(const TensorSpec& input, Tensor tensor, const std::string& name) {
  if (!tensor.is_contiguous()) tensor = tensor.copy_as(tensor.type);
  if (!input.shape) return tensor;
  Shape sizes = filtered(tensor.shape, [](int64_t size) { return size != 1; });
  Shape shape = *input.shape;
  auto fixed = count_if(shape, [](int64_t size) { return size > 1; });
  bool fits = true;
  for (int64_t& size : std::views::reverse(shape)) {
    if (size == 1) continue;
    const bool takes_one = size > 1 || std::ssize(sizes) > fixed;
    fixed -= size > 1 ? 1 : 0;
    const int64_t given = takes_one && !sizes.empty() ? sizes.back() : 1;
    if (takes_one && !sizes.empty()) sizes.pop_back();
    fits &= size < 0 || size == given;
    size = given;
  }
  if (!fits || !sizes.empty())
    throw InputError("the model's input '{}' is {}, and '{}' is {}", input.name,
                     to_string(*input.shape), name, to_string(tensor.shape));
  tensor.strides = contiguous_strides(shape);
  tensor.shape = std::move(shape);
  return tensor;
}

class PlainGraph final : public Pipeline {
 public:
  explicit PlainGraph(Parameters parameters) : parameters_(std::move(parameters)) {}

  std::vector<Shape> settle_shapes(const std::vector<TensorSpec>& narrowed,
                                   const std::vector<TensorSpec>& declared,
                                   const LoadedSample* /*timed*/) override {
    inputs_ = declared;
    formats_.clear();
    for (const auto& [name, value] : parameters_.json().at("feed").items()) {
      if (!contains(declared, name, &TensorSpec::name))
        throw InputError("model_wrapper.feed names '{}', and the model's inputs are {}", name,
                         join(collect(declared, &TensorSpec::name)));
    }
    std::vector<Shape> shapes;
    for (size_t i = 0; i < narrowed.size(); ++i) {
      Shape& shape = shapes.emplace_back(likely_shape(narrowed[i]).value_or(Shape{1}));
      std::ranges::replace(shape, dynamic_axis, 1);
      if (!may_be_picture(narrowed[i])) continue;
      Parameters settings = parameters_;
      if (!is_floating(narrowed[i].type)) settings.set("normalization", "none");
      ImageInput& format =
          formats_.try_emplace(i, settings, narrowed[i], declared[i]).first->second;
      format.position = i;
      shape = format.shape();
    }
    return shapes;
  }

  std::string describe_preprocessing() const override {
    return formats_.empty() ? "none" : formats_.begin()->second.describe();
  }

  void write_example(Batch /*batch*/, const Tensors& /*inputs*/) const override {}

  void check(std::span<const Tensor> outputs, int64_t /*batch*/) override {
    outputs_ = collect(
        outputs, [](const Tensor& output) { return ValueSpec{output.name, ValueKind::tensor}; });
  }

  Legend legend() const override { return {.kind = ResultKind::values, .outputs = outputs_}; }

  bool preprocesses_on_gpu(Runner& runner) const override {
    return !formats_.empty() && runner.images().uses_gpu(formats_.begin()->second, runner.graph());
  }

  void submit(Batch batch, Runner& runner, Responder& responder) override {
    for (size_t index = 0; index < batch.size(); ++index) {
      Tensors inputs;
      for (size_t i = 0; i < inputs_.size(); ++i)
        inputs.push_back(feed(i, batch[index].inputs, runner));
      runner.clock().lap(preprocess_stage);
      const Tensors outputs = runner.graph().run(std::move(inputs));
      Values named;
      for (size_t i = 0; i < std::min(outputs.size(), outputs_.size()); ++i)
        named[outputs_[i].name] = outputs[i];
      responder.respond(index, finished(std::move(named)));
    }
  }

 private:
  // An input takes the value that `feed` names, or else that of its own name.
  Text named_value(size_t input, const Values& values) const {
    const std::string& name = inputs_[input].name;
    const Json& feed = parameters_.json().at("feed");
    if (feed.contains(name)) return feed[name].get<std::string>();
    return values.contains(name) ? name : Text();
  }

  // Failing that, it takes the only value of its kind that is left, if no other input is left too.
  Text remaining_value(size_t input, const Values& values) const {
    const bool wants_picture = formats_.contains(input);
    Texts left;
    for (const auto& [name, value] : values) {
      if (wants_picture ? std::holds_alternative<SharedImage>(value)
                        : std::holds_alternative<Tensor>(value))
        left.push_back(name);
    }
    for (size_t other = 0; other < inputs_.size(); ++other) {
      const Text taken = named_value(other, values);
      if (!taken && other != input && formats_.contains(other) == wants_picture) return {};
      std::erase(left, taken);
    }
    return left.size() == 1 ? left[0] : Text();
  }

  Tensor feed(size_t input, const Values& values, Runner& runner) const {
    Text name = named_value(input, values);
    if (!name) name = remaining_value(input, values);
    const Value* value = name ? find_value(values, *name) : nullptr;
    const auto* picture = std::get_if<SharedImage>(value);
    if (const ImageInput* format = find_value(formats_, input);
        format != nullptr && picture != nullptr)
      return runner.images().fit(*format, runner.graph(), {picture, 1}).input;
    if (name && (std::get_if<Tensor>(value) != nullptr || std::get_if<Plane>(value) != nullptr))
      return shaped_for(inputs_[input], tensor_of(*value), *name);
    throw InputError(
        "the model's input '{}' needs a {}; name one of {} for it in model_wrapper.feed",
        inputs_[input].name, formats_.contains(input) ? "picture" : "tensor",
        join(collect(values, [](const auto& one) { return "'" + one.first + "'"; })));
  }

  Parameters parameters_;
  std::vector<TensorSpec> inputs_;
  // These are by the position of the input.
  std::map<size_t, ImageInput> formats_;
  std::vector<ValueSpec> outputs_;
};

}  // namespace

TaskType plain_graph_task() {
  ParameterSpecs specs = {{"feed", map_of(ValueType::text),
                           "For each of the model's inputs, the value that it takes, such as image "
                           "or the name of a joined source. By default the value of its own name, "
                           "or the only one that fits.",
                           Json::object()}};
  return {.name = "plain_graph",
          .parameters = specs + image_input_parameters(),
          .signature = fixed({.inputs = {{image_value, ValueKind::image, true}},
                              .result_kinds = {ResultKind::values},
                              .takes_any = true}),
          .make_pipeline = pipeline_of<PlainGraph>};
}

}  // namespace headroom
