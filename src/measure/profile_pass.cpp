#include "measure/profile_pass.h"

#include <thread>

#include "base/clock.h"
#include "base/json_fields.h"
#include "base/plugin.h"
#include "base/stats/descriptive.h"
#include "headroom/trace_plugin.h"
#include "record/serialize.h"

namespace headroom {

HEADROOM_JSON_FIELDS(PassResult, start_ns, end_ns, inferences, layers, shape_changes)

namespace {

constexpr const char* result_name = "pass.json";

// Layers are also timed without --profile. That pass must not start CUPTI, which needs root on a
// Jetson and may crash without it.
const HeadroomTraceApi* trace_api(const Job& job, const Runner& runner) {
  if (!job.profile_pass || !job.benchmark.get<bool>("profile") ||
      !runner.stream().device().is_cuda() || find_plugin("cupti").empty())
    return nullptr;
  return static_cast<const HeadroomTraceApi*>(
      load_plugin("cupti", "headroom_trace_plugin", HEADROOM_TRACE_ABI));
}

// At least `least` times, and then until there have been `most` or the time is up.
int64_t repeat(Workload& workload, int64_t least, int64_t most, double seconds) {
  const int64_t end_ns = now_ns() + to_ns(seconds);
  int64_t count = 0;
  for (; count < least || (count < most && now_ns() < end_ns); ++count) workload.run();
  return count;
}

// Grows the inputs' dynamic axes: by a step that strided networks accept, or else the batch.
Tensors grown(const std::vector<TensorSpec>& declared, const Tensors& inputs, int64_t step) {
  const auto is_free = [&](size_t input, size_t axis) {
    return declared[input].shape && declared[input].shape->at(axis) < 0;
  };
  for (const bool by_batch : {false, true}) {
    Tensors result;
    bool changed = false;
    for (size_t i = 0; i < inputs.size(); ++i) {
      Shape shape = inputs[i].shape;
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (is_free(i, axis) && by_batch == (axis == 0)) shape[axis] += by_batch ? step : 32 * step;
      }
      changed |= shape != inputs[i].shape;
      // The values are repeated, since random ones would not do for a length or a size.
      const Tensor& tensor =
          result.emplace_back(Tensor::allocate(inputs[i].name, inputs[i].type, shape));
      for (size_t at = 0, size = inputs[i].byte_size(); size > 0 && at < tensor.byte_size();
           at += size)
        std::copy_n(inputs[i].data, std::min(size, tensor.byte_size() - at), tensor.data + at);
    }
    if (changed) return result;
  }
  return {};
}

std::optional<ShapeChanges> try_new_shapes(Session& session, const Tensors& inputs) {
  std::vector<double> first_seen;
  std::vector<double> repeated;
  try {
    for (int64_t step = 1; step <= 3; ++step) {
      const Tensors others = grown(session.describe().inputs, inputs, step);
      if (others.empty()) return {};
      for (auto* times : {&first_seen, &repeated, &repeated}) {
        const int64_t start_ns = now_ns();
        infer(session, others);
        times->push_back(to_ms(now_ns() - start_ns));
      }
    }
  } catch (const Error&) {
    return {};  // Many graphs declare an axis free that they cannot vary.
  }
  return ShapeChanges{std::ssize(first_seen), median(first_seen), median(repeated)};
}

}  // namespace

void start_tracing(const Job& job, const Runner& runner) {
  if (const HeadroomTraceApi* api = trace_api(job, runner))
    call_plugin(api->start, job.trace_folder.c_str());
}

void run_profile_pass(const Job& job, Runner& runner, const Tensors& inputs) {
  const bool of_layers = job.profile_pass == layer_pass;
  const fs::path file = fs::path(job.trace_folder) / result_name;
  GraphWorkload workload(runner, inputs, job.benchmark.get<std::string>("scope") == "copies");
  // A JIT compiles on its third run. A runtime's own profiler keeps the warm-up's events too.
  repeat(workload, 3, of_layers ? 10 : 2000, 0.3);
  // A runtime's clock is a little off, so a margin keeps each inference whole on its side.
  const int64_t margin_ns = of_layers ? to_ns(0.001) : 0;
  PassResult result{now_ns() + margin_ns};
  while (now_ns() < result.start_ns + margin_ns) std::this_thread::yield();
  result.inferences = repeat(workload, 1, of_layers ? 30 : 100, 1);
  result.end_ns = now_ns() + margin_ns;
  if (of_layers) result.layers = runner.graph().session().end_profile();
  if (const HeadroomTraceApi* api = trace_api(job, runner)) api->stop();
  write_atomically(file, dump_json(result));
  // Last, and apart, since it may run out of memory.
  if (of_layers) result.shape_changes = try_new_shapes(runner.graph().session(), inputs);
  if (result.shape_changes) write_atomically(file, dump_json(result));
}

std::optional<PassResult> load_pass_result(const fs::path& folder) {
  if (!fs::exists(folder / result_name)) return {};
  return Json::parse(open_stream(folder / result_name)).get<PassResult>();
}

}  // namespace headroom
