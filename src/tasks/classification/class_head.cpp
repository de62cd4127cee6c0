#include "tasks/classification/class_head.h"

#include <cmath>

#include "runtime/output_checks.h"
#include "tasks/class_names.h"
#include "tasks/classification/label_map.h"

namespace headroom {
namespace {

constexpr int64_t shown_classes = 5;

// Axes of size 1 do not count.
bool holds_scores(const Tensor& output, int64_t batch) {
  Shape axes = output.shape;
  std::erase(axes, 1);
  return output.size() > 0 &&
         (batch == 1 ? axes.size() == 1 : axes.size() == 2 && axes[0] == batch);
}

}  // namespace

ParameterSpecs class_parameters() {
  using enum ValueType;
  return class_name_parameters() +
         ParameterSpecs{
             {"label_offset", integer,
              "Added to the dataset's class numbers: 1 for a model whose class 0 is the "
              "background.",
              0, between(-1e6, 1e6)},
             {"output_name", text, "The output with the scores. By default the first that fits."}};
}

ParameterSpec activation_parameter() {
  return {"activation", ValueType::text,
          "What turns the model's outputs into scores. By default as its files say, or else a "
          "sigmoid for one output and a softmax for more.",
          one_of({"softmax", "sigmoid", "none"})};
}

ClassHead::ClassHead(const Parameters& parameters, std::span<const Tensor> outputs, int64_t batch)
    : activation_(parameters.find_if_declared<std::string>("activation")) {
  const Text wanted = parameters.find<std::string>("output_name");
  const auto found = std::ranges::find_if(outputs, [&](const Tensor& output) {
    const bool is_single = parameters.declares("activation") && output.size() == batch;
    return (holds_scores(output, batch) || is_single) &&
           wanted.value_or(output.name) == output.name;
  });
  if (found == outputs.end()) {
    throw InputError("the model has no output {}with class scores for a batch of {}: {}",
                     wanted ? fmt::format("'{}' ", *wanted) : "", batch, describe_tensors(outputs));
  }
  output_ = found - outputs.begin();
  legend_ = {.kind = ResultKind::classes, .class_count = found->size() / batch};
  if (!activation_ && legend_.class_count == 1) activation_ = "sigmoid";
  const Texts names = given_class_names(parameters);
  legend_.class_names = map_labels({}, names, legend_.class_count, 0).class_names;
}

// Minus infinity is a fair logit. NaN and plus infinity come out as NaN, and make the answer void.
Tensor ClassHead::probabilities(const Tensor& scores, int64_t slot) const {
  const int64_t count = legend_.class_count;
  Tensor row = Tensor::allocate(scores.name, DataType::float64, {count});
  const std::span values(reinterpret_cast<double*>(row.data), count);
  for (int64_t i = 0; i < count; ++i) values[i] = scores.get(slot * count + i);
  if (activation_ == "none") return row;
  if (activation_ == "sigmoid") {
    for (double& value : values) value = 1 / (1 + std::exp(-value));
    return row;
  }
  const auto [least, most] = std::ranges::minmax(values);
  double total = sum_of(values);
  if (activation_ || least < 0 || !(std::abs(total - 1) <= 0.01)) {
    total = 0;
    for (double& value : values) total += value = std::exp(value - most);
  }
  for (double& value : values) value /= total;
  return row;
}

Response ClassHead::respond(const Tensors& outputs, int64_t slot) const {
  const Tensor& scores = outputs.at(output_);
  const auto best = [this, scores, slot] {
    const Tensor row = probabilities(scores, slot);
    const int64_t count = row.size();
    if (has_non_finite(row)) return Values(objects_value, Objects{{.score = NAN}});
    std::vector<std::pair<double, int64_t>> order(count);
    for (int64_t i = 0; i < count; ++i) order[i] = {-scores.get(slot * count + i), i};
    const auto shown = std::span(order).first(std::min(shown_classes, count));
    std::ranges::partial_sort(order, order.begin() + std::ssize(shown));
    Objects classes;
    for (const auto& [score, label] : shown) classes.push_back({label, row.get(label)});
    return Values(objects_value, std::move(classes));
  };
  return {best, [this, scores, slot] { return probabilities(scores, slot); }};
}

}  // namespace headroom
