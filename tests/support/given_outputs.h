// Runs a preset's pipeline and scorer on outputs that a test gives, with no runtime and no binary.
#pragma once

#include "support/gtest.h"
#include "tasks/task_type.h"

namespace headroom {

inline Tensor floats(const Shape& shape, const std::vector<double>& values) {
  Tensor tensor = Tensor::allocate("y", DataType::float32, shape);
  for (int64_t i = 0; i < std::ssize(values); ++i) tensor.set(i, values[i]);
  return tensor;
}

inline Parameters parameters_of(const TaskType& task, const std::string& given) {
  return read_parameters(task.parameters, parse_value(given, "the test"), task.name);
}

inline LoadedSample blank_picture(int width, int height) {
  return {{.name = "picture"}, {image_value, share(Image(width, height, 3))}};
}

inline TaskResults report_of(const Scorer& scorer) {
  TaskResults results;
  scorer.report(results);
  return results;
}

// Throws if there is no such metric.
inline const Metric& metric_of(const std::optional<Quality>& quality, const std::string& key) {
  const Metric* found = find_metric(quality.value().metrics, key);
  ensure(found != nullptr, "the metric that the test asks for");
  return *found;
}

// Keeps the response to the last sample.
struct LastResponse final : Responder {
  void respond(size_t /*index*/, Response given) override { response = std::move(given); }
  Response response;
};

// Returns a scored sample's outputs, if the main graph takes `input` and gives `outputs`.
inline Values answer(Pipeline& pipeline, const Tensor& input, const Tensors& outputs,
                     LoadedSample sample) {
  const std::vector<TensorSpec> inputs = {{input.name, input.type, input.shape}};
  pipeline.settle_shapes(inputs, inputs, nullptr);
  pipeline.check(outputs, 1);
  Runner runner({{main_graph, {}}}, {});
  runner.graph().declare({input});
  runner.observe({.before = [&](const Graph&, const Tensors&) { return std::optional(outputs); }});
  sample.is_scored = true;
  LastResponse last;
  pipeline.submit({&sample, 1}, runner, last);
  Values values = last.response.finish();
  add_evaluated(last.response, values);
  return values;
}

}  // namespace headroom
