#include "measure/made_up_inputs.h"

#include <algorithm>
#include <cctype>
#include <random>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace headroom {
namespace {

using Kind = Filling::Kind;

constexpr int64_t most_settings = 8;

// Splits "input_lengths" and "origSize" alike.
Texts name_parts(const std::string& name) {
  std::string spaced;
  for (size_t i = 0; i < name.size(); ++i) {
    const auto letter = static_cast<unsigned char>(name[i]);
    if (i > 0 && std::isupper(letter) != 0 &&
        std::islower(static_cast<unsigned char>(name[i - 1])) != 0)
      spaced += ' ';
    spaced += std::isalpha(letter) != 0 ? name[i] : ' ';
  }
  return words(lower(spaced));
}

bool is_called(const TensorSpec& input, std::string_view any_of) {
  const Texts parts = name_parts(input.name);
  const Texts wanted = words(any_of);
  return std::ranges::find_first_of(parts, wanted) != parts.end();
}

bool is_length(const TensorSpec& input) {
  return !is_floating(input.type) && holds_settings(input) &&
         is_called(input, "len lens length lengths") &&
         !is_called(input, "max min past cache total output target");
}

// Returns the one axis of all other inputs that a sequence can lie along, if there is just one.
std::optional<Filling> only_sequence(const std::vector<TensorSpec>& inputs) {
  std::optional<Filling> found;
  std::set<std::string> axes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorSpec& input = inputs[i];
    const Shape shape = likely_shape(input).value_or(Shape());
    for (size_t axis = 1; axis < shape.size() && !holds_settings(input); ++axis) {
      if (shape[axis] >= 0 && shape.size() != 2) continue;
      const bool is_named = axis < input.axis_names.size() && !input.axis_names[axis].empty();
      axes.insert(is_named ? input.axis_names[axis] : fmt::format("{} {}", i, axis));
      found = Filling{.kind = Kind::length, .of_input = i, .axis = axis};
    }
  }
  return axes.size() == 1 ? found : std::nullopt;
}

std::optional<Filling> full_length(const std::vector<TensorSpec>& inputs, const InputFlow& flow) {
  if (flow.length_of) {
    const auto& [name, axis] = *flow.length_of;
    const auto cut = std::ranges::find(inputs, name, &TensorSpec::name);
    const int64_t rank = cut != inputs.end() && cut->shape ? std::ssize(*cut->shape) : 0;
    if (axis >= -rank && axis < rank)
      return Filling{.kind = Kind::length,
                     .of_input = static_cast<size_t>(cut - inputs.begin()),
                     .axis = static_cast<size_t>((axis + rank) % rank)};
  }
  return only_sequence(inputs);
}

// Converters may rename inputs, and then keep their order.
std::optional<InputFlow> flow_of(const std::vector<TensorSpec>& inputs, size_t index,
                                 const std::optional<DataFlow>& flow) {
  if (!flow) return {};
  const auto* named = find_in(flow->inputs, inputs[index].name, &InputFlow::name);
  if (named != nullptr) return *named;
  if (flow->inputs.size() != inputs.size()) return {};
  InputFlow found = flow->inputs[index];
  for (size_t i = 0; i < inputs.size() && found.length_of; ++i) {
    if (flow->inputs[i].name != flow->inputs[index].length_of->first) continue;
    found.length_of->first = inputs[i].name;
  }
  return found;
}

// Returns nothing if only the user can tell a sound value.
std::optional<Filling> choose(const std::vector<TensorSpec>& inputs, const TensorSpec& input,
                              const std::optional<InputFlow>& known) {
  const InputFlow flow = known.value_or(InputFlow());
  const bool is_whole = !is_floating(input.type);
  const bool is_setting = holds_settings(input);
  if (is_length(input)) {
    if (auto length = full_length(inputs, flow)) return length;
  }
  if (inputs.size() > 1 && is_called(input, "mask masks") && !is_called(input, "has use") &&
      (is_whole || (flow.controls && is_called(input, "attention"))))
    return Filling{Kind::constant, is_called(input, "padding pad") ? 0.0 : 1.0};

  const bool sounds_like_size =
      is_setting && is_whole &&
      is_called(input, "len lens length lengths size sizes shape steps count num k height width");
  const bool sounds_like_scale = is_setting && is_called(input, "scale scales speed");
  if (flow.controls_work || (flow.controls && is_setting) ||
      (!known && inputs.size() > 1 && (sounds_like_size || sounds_like_scale)))
    return {};
  return Filling{.kind = flow.must_be_positive || sounds_like_size ? Kind::positive : Kind::random,
                 .affects_time = flow.controls || (!known && is_setting && is_whole)};
}

}  // namespace

bool holds_settings(const TensorSpec& input) {
  const auto shape = likely_shape(input);
  if (!shape || shape->size() > 2) return false;
  // A first axis may be a batch, with a row of settings for each sample.
  const int64_t last = shape->empty() ? 1 : shape->back();
  if (shape->size() == 2) return last >= 0 && last <= most_settings / 2;
  return last <= most_settings && (last >= 0 || !is_floating(input.type));
}

std::vector<std::optional<Filling>> choose_fillings(const std::vector<TensorSpec>& inputs,
                                                    const std::vector<bool>& from_file,
                                                    const std::optional<DataFlow>& flow) {
  std::vector<std::optional<Filling>> fillings(inputs.size());
  Texts needed;
  Texts flags;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (from_file[i]) continue;
    const std::optional<InputFlow> known = flow_of(inputs, i, flow);
    TensorSpec as_original = inputs[i];
    if (known) as_original.name = known->name;
    fillings[i] = choose(inputs, as_original, known);
    if (fillings[i]) continue;
    needed.push_back(fmt::format("'{}' ({})", inputs[i].name,
                                 known ? "through " + known->controls.value() : "by its name"));
    flags.push_back(fmt::format("--input {}=FILE.npy", inputs[i].name));
  }
  if (needed.empty()) return fillings;
  throw InputError(
      "the model's sizes or its amount of work follow from the values of {}, so made-up ones would "
      "give a false time; give real ones with {}",
      join(needed, " and "), join(flags, " "));
}

void fill(const Tensor& tensor, const Filling& filling, uint64_t seed) {
  std::mt19937_64 random(seed);
  const bool is_constant = filling.kind == Kind::constant || filling.kind == Kind::length;
  const bool is_positive = filling.kind == Kind::positive;
  const bool floating = is_floating(tensor.type);
  const bool is_byte = tensor.type == DataType::uint8 || tensor.type == DataType::int8;
  for (int64_t i = 0, count = tensor.size(); i < count; ++i) {
    const uint64_t bits = random();
    const double share = static_cast<double>(bits) * 0x1p-64;
    if (is_constant) {
      tensor.set(i, filling.value);
    } else if (is_byte) {
      tensor.data[i] = static_cast<std::byte>(is_positive ? 1 + bits % 127 : bits);
    } else if (floating) {
      tensor.set(i, filling.kind == Kind::large ? 2 + 198 * share
                    : is_positive               ? 0.1 + 0.9 * share
                                                : 2 * share - 1);
    } else {
      tensor.set(i, is_positive ? 1 : static_cast<double>(bits % 2));
    }
  }
}

void paint_if_picture(const Tensor& tensor, uint64_t seed) {
  constexpr int rectangle_count = 6;
  constexpr int64_t least_side = 8;
  const Shape& shape = tensor.shape;
  const auto is_colour = [&](size_t axis) { return shape[axis] == 1 || shape[axis] == 3; };
  if (shape.size() != 4 || !is_floating(tensor.type) || !(is_colour(1) || is_colour(3))) return;
  const size_t channel_axis = is_colour(1) ? 1 : 3;
  const size_t row_axis = is_colour(1) ? 2 : 1;
  if (std::min(shape[row_axis], shape[row_axis + 1]) < least_side) return;

  std::mt19937_64 random(seed);
  const auto below = [&](int64_t bound) { return static_cast<int64_t>(random() % bound); };
  const Shape strides = contiguous_strides(shape);
  const Tensor noise = tensor.copy_as(tensor.type);
  for (int64_t number = 0; number < shape[0] * rectangle_count; ++number) {
    // The first of each picture is its background.
    const auto span_of = [&](int64_t side) {
      const int64_t size = number % rectangle_count == 0 ? side : side / 8 + below(side / 2);
      const int64_t start = below(side - size + 1);
      return std::pair(start, start + size);
    };
    const auto [top, bottom] = span_of(shape[row_axis]);
    const auto [left, right] = span_of(shape[row_axis + 1]);
    for (int64_t channel = 0; channel < shape[channel_axis]; ++channel) {
      const double level = static_cast<double>(below(181) - 90) / 100;
      const int64_t plane = number / rectangle_count * strides[0] + channel * strides[channel_axis];
      for (int64_t y = top; y < bottom; ++y) {
        for (int64_t x = left; x < right; ++x) {
          const int64_t at = plane + y * strides[row_axis] + x * strides[row_axis + 1];
          tensor.set(at, level + noise.get(at) / 10);
        }
      }
    }
  }
}

}  // namespace headroom
