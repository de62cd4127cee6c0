#include "measure/benchmark.h"

#include "base/stats/descriptive.h"
#include "base/text.h"
#include "hardware/platform/nvpmodel.h"
#include "hardware/telemetry/summary.h"
#include "measure/device_lock.h"
#include "measure/evaluation.h"
#include "measure/work_tally.h"

namespace headroom {
namespace {

// The trials of one point of a sweep, and the runs among them that got as far as timing.
struct Group {
  std::vector<const Run*> runs;
  std::vector<const Latencies*> latencies;
  // These are of the runs that timed the pipeline too.
  std::vector<const Record*> pipelines;
  std::vector<const Latencies*> pipeline_latencies;

  explicit Group(const std::vector<Trial>& trials) {
    for (const Trial& trial : trials) {
      if (!trial.run.timing) continue;
      runs.push_back(&trial.run);
      latencies.push_back(&trial.latencies);
      if (!trial.reported.pipeline) continue;
      pipelines.push_back(&trial.reported);
      pipeline_latencies.push_back(&trial.pipeline_latencies);
    }
  }

  std::optional<PipelineTiming> combine_pipelines() const {
    if (pipelines.size() < 2) return pipelines.empty() ? std::nullopt : pipelines[0]->pipeline;
    std::vector<double> rates;
    for (const Record* record : pipelines) {
      if (record->pipeline->overlapped) rates.push_back(record->pipeline->samples_per_s.value());
    }
    PipelineTiming all = summarize_pipeline(*pipelines[0]->pipeline, pipeline_latencies,
                                            rates.empty() ? Number() : median(rates));
    all.work =
        combine_work(collect(pipelines, [](const Record* one) { return one->pipeline->work; }));
    return all;
  }

  SweepPoint combine() const {
    Timing timing = runs.back()->timing.value();
    timing.enqueue_ms = runs.front()->timing->enqueue_ms;
    if (runs.size() > 1) timing = summarize(timing, latencies);
    return {timing, combine_memory(runs), combine_energy(runs), combine_pipelines()};
  }
};

void take_description(const Record& reported, const Job& job, Record& record) {
  record.startup = reported.startup;
  record.stages = reported.stages;
  record.quality = reported.quality;
  record.outputs = reported.outputs;
  record.llm = reported.llm;
  if (reported.language_model) record.language_model = reported.language_model;
  record.output_check = reported.output_check;
  if (reported.model) {
    record.model->input_source = reported.model->input_source;
    record.model->work_depends_on = reported.model->work_depends_on;
    record.model->inputs = reported.model->inputs;
    if (reported.model->parameter_count)
      record.model->parameter_count = reported.model->parameter_count;
    record.model->outputs = reported.model->outputs;
  }
  if (!reported.runtime) return;
  RuntimeInfo& runtime = record.runtime.emplace(*reported.runtime);
  runtime.name = job.main().runtime.type;
  if (!runtime.precision) runtime.precision = record.model->weight_type;
  const auto& gpu = record.context->gpu;
  if (gpu && parse_number(gpu->compute_capability) < 8.0) runtime.tf32 = false;
}

void take_results(std::vector<std::vector<Trial>>& by_point, const Job& job, Record& record) {
  take_description(by_point[0].at(0).reported, job, record);
  for (const std::vector<Trial>& trials : by_point) {
    const Group group(trials);
    if (group.runs.empty()) continue;
    const SweepPoint point = group.combine();
    if (by_point.size() > 1) record.sweep.push_back(point);
    if (record.timing) continue;
    record.timing = point.timing;
    record.pipeline = point.pipeline;
    if (point.pipeline) record.stages = combine_stages(group.pipelines);
    record.memory = point.memory;
    record.energy = point.energy;
    record.telemetry = combine_telemetry(group.runs);
  }
  for (std::vector<Trial>& trials : by_point) {
    for (Trial& trial : trials) record.runs.push_back(std::move(trial.run));
  }
}

// As by someone else's sweep, also while this run waited for the device.
std::optional<Error> change_of_mode(const Context& context) {
  if (!context.power_mode) return {};
  const SystemFiles files;
  const Text now = current_mode_name(files, read_nvpmodel_conf(files));
  if (now == context.power_mode) return {};
  return MachineError("the power mode changed from {} to {} during the run", *context.power_mode,
                      now.value_or("an unknown one"));
}

}  // namespace

Benchmark::Benchmark(Job job, const HeadroomGpu* gpu, Record& record)
    : job_(std::move(job)),
      gpu_(gpu),
      record_(record),
      sensors_(SystemFiles(), gpu, gpu != nullptr ? &record.context.value().gpu.value() : nullptr) {
  if (sensors_.power_source) job_.min_duration_s = 2;
  job_.pipeline_batches = pipeline_batches_for(job_.benchmark.get<Texts>("require"));
  const auto shapes = job_.benchmark.get<GivenShapes>("shape");
  for (const int64_t batch : job_.benchmark.find<Shape>("batch").value_or(Shape()))
    points_.push_back({batch, shapes});
  if (points_.empty()) points_.push_back({{}, shapes});
  by_point_.resize(points_.size());
}

void Benchmark::go_to(const Point& point) {
  job_.batch = point.batch;
  job_.benchmark.set("shape", point.shapes);
}

// Only a loaded model tells the names of its axes from those of its inputs, so the first run does.
void Benchmark::add_shapes(const AxisSizes& axes) {
  for (const Point& point : std::exchange(points_, {})) {
    for (const GivenShapes& shapes : sweep_over(axes, point.shapes))
      points_.push_back({point.batch, shapes});
  }
  by_point_.resize(points_.size());
}

void Benchmark::leave_unscored(int64_t pipeline_batches) {
  job_.with_scores = false;
  job_.pipeline_batches = pipeline_batches;
}

std::optional<Error> Benchmark::measure(size_t repeats, Progress& progress,
                                        const RecordListener& so_far) {
  const DeviceLock lock(gpu_, record_.name, progress);
  const size_t rounds = by_point_[0].size() + repeats;
  // Repeats go round the points, so that a slow spell does not fall on one of them alone.
  for (size_t index = by_point_[0].size() * points_.size(); index < rounds * points_.size();
       ++index) {
    const size_t total = rounds * points_.size();
    go_to(points_[index % points_.size()]);
    job_.with_stages = index == 0;
    const std::string label =
        total > 1 ? fmt::format("{}, run {} of {}: ", record_.name, index + 1, total)
                  : record_.name + ": ";
    Trial& trial = by_point_[index % points_.size()].emplace_back(
        run_trial(job_, sensors_, gpu_ != nullptr && gpu_->integrated != 0, label, progress));
    if (const auto& runtime = trial.reported.runtime) {
      ensure(runtime->device == job_.device, "the runtime to use the device that it was given");
      trial.run.cuda_graph = runtime->cuda_graph;
    }
    if (!trial.failure) trial.failure = change_of_mode(record_.context.value());
    if (trial.failure) return trial.failure;
    if (index == 0 && trial.run.timing) add_shapes(AxisSizes(trial.run.timing->axes));
    if (!so_far) continue;
    Record record = record_;
    auto trials = by_point_;
    take_results(trials, job_, record);
    so_far(record);
  }
  return {};
}

void Benchmark::score(Progress& progress) {
  const DeviceLock lock(gpu_, record_.name, progress);
  go_to(points_[0]);
  job_.check_pass = scoring_pass;
  Trial trial = run_trial(job_, sensors_, false, record_.name + ": ", progress);
  if (trial.failure) throw Error(*trial.failure);
  // A model that was never warmed up has no times to go by.
  trial.reported.stages.clear();
  take_description(trial.reported, job_, record_);
}

std::vector<double> Benchmark::latencies_ms() const {
  std::vector<double> latencies;
  for (const Trial& trial : by_point_[0]) {
    if (const auto& timing = trial.run.timing) latencies.push_back(typical_ms(*timing).value());
  }
  return latencies;
}

void Benchmark::conclude() { take_results(by_point_, job_, record_); }

std::string Benchmark::profile(ProfileDepth depth, Progress& progress) {
  const DeviceLock lock(gpu_, record_.name, progress);
  go_to(points_[0]);
  return profile_model(job_, depth, sensors_, record_, progress);
}

}  // namespace headroom
