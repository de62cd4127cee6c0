#include "measure/benchmark.h"

#include "core/text.h"
#include "measure/device_lock.h"
#include "measure/supervisor.h"
#include "stats/descriptive.h"
#include "telemetry/summary.h"

namespace headroom {
namespace {

// The trials of one batch size, and the runs among them that got as far as timing.
struct Group {
  std::vector<const Run*> runs;
  std::vector<const Latencies*> latencies;

  explicit Group(const std::vector<Trial>& trials) {
    for (const Trial& trial : trials) {
      if (!trial.run.timing) continue;
      runs.push_back(&trial.run);
      latencies.push_back(&trial.latencies);
    }
  }

  SweepPoint combine() const {
    Timing timing = runs.back()->timing.value();
    if (runs.size() > 1) timing = summarize(timing, latencies);
    return {timing, combine_memory(runs), combine_energy(runs)};
  }
};

void take_description(const Record& reported, const Job& job, Record& record) {
  record.startup = reported.startup;
  record.stages = reported.stages;
  record.quality = reported.quality;
  record.output_check = reported.output_check;
  if (reported.model) {
    record.model->input_source = reported.model->input_source;
    record.model->inputs = reported.model->inputs;
    record.model->outputs = reported.model->outputs;
  }
  if (!reported.runtime) return;
  RuntimeInfo& runtime = record.runtime.emplace(*reported.runtime);
  runtime.name = job.runtime.type;
  if (!runtime.precision) runtime.precision = record.model->weight_type;
  const auto& gpu = record.context->gpu;
  if (gpu && parse_number(gpu->compute_capability) < 8.0) runtime.tf32 = false;
}

void take_results(std::vector<std::vector<Trial>>& by_batch, const Job& job, Record& record) {
  take_description(by_batch[0].at(0).reported, job, record);
  for (const std::vector<Trial>& trials : by_batch) {
    const Group group(trials);
    if (group.runs.empty()) continue;
    const SweepPoint point = group.combine();
    if (by_batch.size() > 1) record.sweep.push_back(point);
    if (record.timing) continue;
    record.timing = point.timing;
    record.memory = point.memory;
    record.energy = point.energy;
    record.telemetry = combine_telemetry(group.runs);
  }
  for (std::vector<Trial>& trials : by_batch) {
    for (Trial& trial : trials) record.runs.push_back(std::move(trial.run));
  }
}

}  // namespace

std::optional<Error> run_benchmark(Job job, const HeadroomGpu* gpu, Record& record,
                                   Progress& progress) {
  const DeviceLock lock(gpu, record.name, progress);
  auto& gpu_info = record.context.value().gpu;
  const DeviceSensors sensors(SystemFiles(), gpu, gpu_info ? &*gpu_info : nullptr);
  if (sensors.power_source) job.min_duration_s = 2;

  std::vector<Count> batches;
  for (const int64_t batch : job.benchmark.find<Shape>("batch").value_or(Shape()))
    batches.emplace_back(batch);
  if (batches.empty()) batches.emplace_back();
  const auto repeats = job.benchmark.get<size_t>("repeats");
  const size_t total = repeats * batches.size();

  // Repeats go round the batch sizes, so that a slow spell does not fall on one of them alone.
  std::vector<std::vector<Trial>> by_batch(batches.size());
  std::optional<Error> failure;
  for (size_t index = 0; index < total && !failure; ++index) {
    job.batch = batches[index % batches.size()];
    job.with_stages = index == 0;
    const std::string label = total > 1
                                  ? fmt::format("{}, run {} of {}: ", record.name, index + 1, total)
                                  : record.name + ": ";
    Trial trial = run_trial(job, sensors, gpu != nullptr && gpu->integrated != 0, label, progress);
    if (const auto& runtime = trial.reported.runtime) {
      ensure(runtime->device == job.device, "the runtime to use the device that it was given");
      trial.run.cuda_graph = runtime->cuda_graph;
    }
    failure = trial.failure;
    by_batch[index % batches.size()].push_back(std::move(trial));
  }
  take_results(by_batch, job, record);
  return failure;
}

}  // namespace headroom
