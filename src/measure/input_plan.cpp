#include "measure/input_plan.h"

#include <algorithm>

#include "base/tensor.h"
#include "base/text.h"
#include "data/npy.h"

namespace headroom {
namespace {

std::optional<size_t> find_input(const std::vector<TensorSpec>& inputs, const std::string& key) {
  const auto named = std::ranges::find(inputs, key, &TensorSpec::name);
  if (named != inputs.end()) return named - inputs.begin();
  const auto position = parse_integer(key);
  if (position && *position >= 0 && *position < std::ssize(inputs)) return *position;
  return {};
}

[[noreturn]] void no_such_input(const std::vector<TensorSpec>& inputs, const std::string& key) {
  const Texts names = collect(inputs, &TensorSpec::name);
  if (parse_integer(key))
    throw InputError("more shapes or files are given than the model has inputs: {}", join(names));
  std::set<std::string> axes;
  for (const TensorSpec& input : inputs)
    axes.insert(input.axis_names.begin(), input.axis_names.end());
  axes.erase("");
  throw InputError("the model has no input '{}'; it has: {}{}", key, join(names),
                   axes.empty() ? "" : "; its named axes are: " + join({axes.begin(), axes.end()}));
}

void narrow(TensorSpec& input, const Shape& shape, std::string_view origin) {
  const auto fits = [](int64_t fixed, int64_t given) {
    return fixed < 0 || given < 0 || fixed == given;
  };
  if (input.shape && !std::ranges::equal(*input.shape, shape, fits)) {
    throw InputError("{} is {}, but the input '{}' takes {}", origin, to_string(shape), input.name,
                     to_string(*input.shape));
  }
  if (!input.shape) input.shape = shape;
  std::ranges::transform(*input.shape, shape, input.shape->begin(), std::ranges::max);
}

void narrow_and_name(TensorSpec& input, const TensorSpec& given) {
  narrow(input, given.shape.value(), "the given shape");
  for (size_t axis = 0; axis < given.axis_names.size(); ++axis) {
    if (given.axis_names[axis].empty()) continue;
    input.axis_names.resize(given.axis_names.size());
    input.axis_names[axis] = given.axis_names[axis];
  }
}

// Refuses a size that an axis of this name cannot take.
void check_axis(const std::vector<TensorSpec>& inputs, const std::string& name,
                const Shape& sizes) {
  for (const TensorSpec& input : inputs) {
    const size_t axis = index_in(input.axis_names, name);
    const int64_t fixed = axis < input.axis_names.size() ? input.shape->at(axis) : dynamic_axis;
    if (fixed >= 0 && std::ranges::count(sizes, fixed) < std::ssize(sizes))
      throw InputError("the axis '{}' of the input '{}' is fixed at {}", name, input.name, fixed);
  }
}

// Inputs that share an axis's name share its size.
bool fix_axis(std::vector<TensorSpec>& inputs, const std::string& name, int64_t size) {
  bool found = false;
  for (TensorSpec& input : inputs) {
    for (size_t axis = 0; axis < input.axis_names.size(); ++axis) {
      if (input.axis_names[axis] != name) continue;
      found = true;
      if (input.shape->at(axis) < 0) input.shape->at(axis) = size;
    }
  }
  return found;
}

void share_axes(std::vector<TensorSpec>& inputs) {
  for (const TensorSpec& input : inputs) {
    for (size_t axis = 0; axis < input.axis_names.size(); ++axis) {
      const int64_t size = input.shape->at(axis);
      if (size >= 0 && !input.axis_names[axis].empty())
        fix_axis(inputs, input.axis_names[axis], size);
    }
  }
}

Tensor load_input(TensorSpec& input, const std::string& path) {
  const Tensor stored = load_npy(path);
  // A scripted module declares no types, so integers in the file are taken at their word.
  if (!input.shape && !input.example_shape && !is_floating(stored.type)) input.type = stored.type;
  narrow(input, stored.shape, path);
  Tensor converted = stored.copy_as(input.type);
  for (int64_t i = 0, count = stored.size(); !is_floating(input.type) && i < count; ++i) {
    if (converted.get(i) != stored.get(i)) {
      throw InputError("{} holds {}, and the input '{}' is {}", path, stored.get(i), input.name,
                       name_of(input.type));
    }
  }
  if (converted.size() == 0) throw InputError("{} is empty", path);
  return converted;
}

bool first_axis_is_free(const TensorSpec& declared, const Shape& shape) {
  return !shape.empty() && (!declared.shape || declared.shape->at(0) < 0);
}

Shape settle_shape(const TensorSpec& declared, const TensorSpec& input,
                   std::optional<int64_t> batch) {
  const auto known = likely_shape(input);
  if (!known) {
    throw InputError(
        "the model does not tell the shape of its input '{0}'; give it, as in --shape "
        "{0}=1x3x224x224",
        input.name);
  }
  Shape shape = *known;
  if (first_axis_is_free(declared, shape) && (batch || shape[0] < 0)) shape[0] = batch.value_or(1);
  if (contains(shape, dynamic_axis)) {
    std::string example = to_string(shape);
    std::ranges::replace(example, '?', 'N');
    throw InputError("the input '{0}' has dynamic axes; fix them with --shape {0}={1}", input.name,
                     example);
  }
  return shape;
}

// A fixed first axis is only taken for a batch in images and video: in 3x224x224 it is not one.
int64_t find_batch(const std::vector<TensorSpec>& declared, const std::vector<Shape>& shapes,
                   std::optional<int64_t> wanted) {
  for (size_t i = 0; i < shapes.size(); ++i) {
    const Shape& shape = shapes[i];
    if (first_axis_is_free(declared[i], shape) && (shape.size() > 1 || wanted)) return shape[0];
  }
  const Shape first = shapes.empty() ? Shape() : shapes[0];
  const int64_t fixed =
      first.size() >= 4 || (wanted && !first.empty() && first[0] == wanted) ? first[0] : 1;
  if (wanted && *wanted != fixed) {
    throw InputError(
        "the model's batch size is fixed, as its input is {}; export it with a dynamic first axis "
        "to run a batch of {}",
        to_string(first), *wanted);
  }
  return fixed;
}

}  // namespace

TensorSpec parse_named_shape(std::string_view text) {
  const auto is_name = [](std::string_view part) {
    return !part.empty() &&
           (std::isalpha(static_cast<unsigned char>(part[0])) != 0 || part[0] == '_');
  };
  const Texts parts =
      collect(split(text, ','), [](const std::string& part) { return std::string(trim(part)); });
  if (parts.size() < 2 || none_of(parts, is_name)) return {.shape = parse_shape(text)};
  TensorSpec spec{.shape = Shape()};
  for (const std::string& part : parts) {
    spec.axis_names.push_back(is_name(part) ? part : "");
    append(*spec.shape, is_name(part) ? Shape{dynamic_axis} : parse_shape(part));
    spec.axis_names.resize(spec.shape->size());
  }
  return spec;
}

std::string named_shape_text(const TensorSpec& input, const AxisSizes& named) {
  Texts parts = collect(input.shape.value(), [](int64_t size) { return std::to_string(size); });
  for (size_t axis = 0; axis < input.axis_names.size() && parts.size() > 1; ++axis) {
    if (named.contains(input.axis_names[axis])) parts.at(axis) = input.axis_names[axis];
  }
  return join(parts, ",");
}

AxisSizes apply_shapes(std::vector<TensorSpec>& inputs, const GivenShapes& shapes) {
  // The shapes of inputs come first, since they may give axes their names.
  for (const auto& [key, text] : shapes) {
    if (const auto index = find_input(inputs, key))
      narrow_and_name(inputs[*index], parse_named_shape(text));
  }
  AxisSizes axes;
  for (const auto& [key, text] : shapes) {
    if (find_input(inputs, key)) continue;
    const Shape sizes = parse_shape(text);
    check_axis(inputs, key, sizes);
    if (contains(lower(text), "x") || !fix_axis(inputs, key, sizes[0])) no_such_input(inputs, key);
    axes[key] = sizes[0];
  }
  return axes;
}

std::vector<GivenShapes> sweep_over(const AxisSizes& axes, const GivenShapes& shapes) {
  constexpr size_t max_points = 64;
  std::vector<GivenShapes> points = {shapes};
  for (const auto& [name, text] : shapes) {
    if (!axes.contains(name)) continue;
    const Shape sizes = parse_shape(text);
    if (points.size() * sizes.size() > max_points)
      throw InputError("a sweep has at most {} shapes", max_points);
    for (const GivenShapes& point : std::exchange(points, {})) {
      for (const int64_t size : sizes) points.emplace_back(point)[name] = std::to_string(size);
    }
  }
  return points;
}

ShapePlan plan_shapes(const std::vector<TensorSpec>& declared, std::vector<TensorSpec> narrowed,
                      std::optional<int64_t> batch) {
  share_axes(narrowed);
  ShapePlan plan;
  for (size_t i = 0; i < narrowed.size(); ++i)
    plan.shapes.push_back(settle_shape(declared[i], narrowed[i], batch));
  plan.batch = find_batch(declared, plan.shapes, batch);
  return plan;
}

InputPlan plan_inputs(const std::vector<TensorSpec>& declared, std::vector<TensorSpec> narrowed,
                      const InputRequest& request) {
  std::map<size_t, Tensor> loaded;
  for (const auto& [key, path] : request.files) {
    const auto index = find_input(narrowed, key);
    if (!index) no_such_input(narrowed, key);
    if (!loaded.emplace(*index, load_input(narrowed[*index], path)).second) {
      throw InputError("two files are given for the input '{}'", narrowed[*index].name);
    }
  }
  InputPlan plan{.fillings = std::vector<std::optional<Filling>>(narrowed.size(), Filling())};
  if (request.makes_up_values) {
    // The graph's own axes tell sequences from settings, whatever sizes the user has given them.
    std::vector<TensorSpec> inputs = declared;
    std::vector<bool> from_file;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!inputs[i].shape) inputs[i] = narrowed[i];
      from_file.push_back(loaded.contains(i));
    }
    plan.fillings = choose_fillings(inputs, from_file, request.flow);
  }
  const ShapePlan settled = plan_shapes(declared, narrowed, request.batch);
  plan.batch = settled.batch;
  for (std::optional<Filling>& filling : plan.fillings) {
    if (filling && filling->kind == Filling::Kind::length)
      filling->value = static_cast<double>(settled.shapes[filling->of_input].at(filling->axis));
  }
  for (size_t i = 0; i < narrowed.size(); ++i) {
    const TensorSpec& input = narrowed[i];
    const Tensor& tensor =
        plan.tensors.emplace_back(Tensor::allocate(input.name, input.type, settled.shapes[i]));
    if (!loaded.contains(i)) continue;
    // Another batch size repeats the file's rows, or takes the first ones.
    const size_t stored = loaded[i].byte_size();
    for (size_t at = 0, end = tensor.byte_size(); at < end; at += stored) {
      std::copy_n(loaded[i].data, std::min(stored, end - at), tensor.data + at);
    }
  }
  return plan;
}

std::vector<Tensor> other_inputs(const InputPlan& plan, uint64_t seed) {
  std::vector<Tensor> others;
  for (size_t i = 0; i < plan.tensors.size(); ++i) {
    const Tensor& other = others.emplace_back(plan.tensors[i].copy_as(plan.tensors[i].type));
    if (plan.fillings[i]) {
      fill(other, *plan.fillings[i], seed + i);
    } else if (other.shape.size() > 1) {
      // The user's values in another order stay in range. Short vectors hold sizes, and stay.
      const size_t width = size_of(other.type);
      std::rotate(other.data, other.data + (other.size() / 3 + 1) % other.size() * width,
                  other.data + other.byte_size());
    }
  }
  return others;
}

}  // namespace headroom
