#include "measure/check_pass.h"
#include "measure/graph_calls.h"

namespace headroom {

void run_calibration_pass(ModelInstance& model) {
  const Job& job = model.job();
  const CalibrationRequest& request = job.calibration.value();
  // The main graph's own inputs do not depend on what it gives, so it need not run for them.
  const bool skips_main = request.graph == main_graph;
  if (skips_main) {
    model.fit(request.declared);
  } else {
    model.fit();
    model.pipeline().check(model.run_first(), model.provider().batch());
  }
  size_t calls = 0;
  int64_t calls_in_batch = 0;
  model.runner().observe({.before = [&](const Graph& graph, const Tensors& inputs) {
    if (graph.name() != request.graph) return std::optional<Tensors>();
    ++calls_in_batch;
    if (calls_in_batch <= request.calls_per_batch.value_or(calls_in_batch))
      save_call(job.outputs_folder, graph.name(), CallPart::inputs, calls++, inputs);
    return skips_main ? std::optional(Tensors()) : std::nullopt;
  }});

  std::vector<LoadedSample> batch;
  const auto submit = [&] {
    calls_in_batch = 0;
    if (!batch.empty()) model.submit(std::exchange(batch, {}));
  };
  const auto add = [&](const Sample& sample, bool is_foreign) {
    batch.emplace_back(load_sample(sample)).is_foreign = is_foreign;
    if (std::ssize(batch) == model.provider().batch()) submit();
  };
  std::set<std::string> wanted(request.names.begin(), request.names.end());
  for (const auto part : {Selection::Part::rest, Selection::Part::scored}) {
    if (wanted.empty()) break;
    model.provider().selection()->for_each(
        [&](const Sample& sample) {
          if (wanted.erase(sample.name) > 0) add(sample, false);
          return !wanted.empty();
        },
        part);
  }
  for (const std::string& file : request.files) add({.name = file, .file = file}, true);
  submit();
}

}  // namespace headroom
