#include "measure/stage_pass.h"

#include "base/stats/intervals.h"
#include "measure/summary.h"
#include "measure/throughput.h"

namespace headroom {

StagePass::StagePass(ModelInstance& model, SampleLog& latencies)
    : model_(model), latencies_(latencies) {
  const Job& job = model.job();
  const Selection* selection = model.provider().selection();
  if (selection != nullptr) work_unit_ = model.pipeline().work_unit();
  if (selection == nullptr || !job.with_stages) return;
  ScorerSetup setup = scorer_setup(job.model_wrapper, model.legend(), *selection);
  const auto& make_scorer = task_of(job.model_wrapper).make_scorer;
  constexpr size_t jackknife_groups = 10;
  std::vector<std::unique_ptr<Scorer>> others;
  if (job.check_pass && is_split_for_search(selection->dataset())) {
    while (others.size() < jackknife_groups) others.push_back(make_scorer(setup));
  }
  setup.judged_folder = job.judged_folder;
  // The files are of the run that the user sees.
  if (!job.check_pass && !job.profile_pass) {
    setup.predictions = job.benchmark.find<std::string>("predictions");
    setup.render = job.benchmark.find<std::string>("render");
  }
  scorer_ = make_scorer(std::move(setup));
  scorer_->resample_with(std::move(others));
}

void StagePass::log(std::span<const Lap> laps) {
  std::map<size_t, int64_t> sums_ns;
  for (const auto& [stage, duration_ns, is_graph_run] : laps) {
    auto found = std::ranges::find(logs_, stage, [](const auto& log) { return log.first; });
    if (found == logs_.end()) found = logs_.emplace(found, stage, SampleLog::make());
    if (is_graph_run) {
      found->second->add(0, duration_ns);
    } else {
      sums_ns[found - logs_.begin()] += duration_ns;
    }
  }
  for (const auto& [index, sum_ns] : sums_ns) logs_[index].second->add(0, sum_ns);
}

bool StagePass::can_repeat() const {
  return !model_.provider().signature().is_stateful && model_.provider().generative() == nullptr;
}

// Returns whether it came to the dataset's end. A sample's annotations may be read only while the
// dataset is, so the last batch is visited before the reader returns.
bool StagePass::for_each_batch(int64_t size, const BatchVisitor& visit) const {
  const Selection& selection = *model_.provider().selection();
  std::vector<LoadedSample> batch;
  int64_t decode_ns = 0;
  int64_t seen = 0;
  bool is_video = false;
  bool is_stopped = false;
  const auto hand_on = [&] {
    is_stopped = !visit(batch, std::exchange(decode_ns, 0)) && seen < selection.count();
    batch.clear();
  };
  selection.for_each([&](const Sample& sample) {
    is_video = sample.decode && sample.frame_rate;
    const int64_t start_ns = now_ns();
    batch.push_back(load_sample(sample));
    decode_ns += now_ns() - start_ns;
    if (++seen == selection.count() || std::ssize(batch) == size) hand_on();
    return !is_stopped;
  });
  if (is_stopped) return false;
  // A video is counted without decoding it, and a coded frame may give no picture.
  if (seen == 0 || (seen != selection.count() && !is_video))
    throw InputError("the dataset changed while it was read");
  if (!batch.empty()) hand_on();
  return true;
}

void StagePass::prepare() {
  if (std::exchange(model_.runner().clock().is_detailed, true)) return;
  // The kernels also keep tensors on the GPU from one graph to the next.
  if (!model_.job().check_pass &&
      (model_.provider().signature().takes(image_value) || model_.job().model.size() > 1))
    model_.runner().load_gpu_kernels();
}

std::vector<StagePass::Answer> StagePass::answer(Batch batch,
                                                 const ModelInstance::PartListener& on_part) {
  std::vector<Answer> answers;
  for (Response& response : model_.submit(batch, on_part)) {
    Answer& one = answers.emplace_back(Answer{std::move(response)});
    try {
      one.outputs = one.response.finish();
    } catch (const NonFiniteOutput&) {
      continue;
    }
  }
  return answers;
}

std::vector<StagePass::Answer> StagePass::run_batch(Batch batch, int64_t decode_ns, Count place) {
  if (model_.must_adapt_to(batch[0])) model_.adapt_to(batch[0]);
  StageClock& clock = model_.runner().clock();
  WorkTally::Entry work{std::ssize(batch)};
  const int64_t start_ns = now_ns();
  const int64_t counted_start_ns = clock.counted_ns();
  std::vector<Answer> answers = answer(batch, [&](size_t /*index*/, const Values& part) {
    if (work.first_part || part.empty()) return;
    work.first_part_ns = clock.counted_ns() - counted_start_ns;
    work.first_part = part.begin()->first;
  });
  // The timing loop has warmed all of a generative pipeline up, whatever the length of its prompt.
  const bool is_generative = model_.provider().generative() != nullptr;
  if (!is_generative) clock.lap(postprocess_stage);
  // Where samples differ in size, a new shape is no first run: it is what a deployment meets.
  const bool meets_new_shapes = std::exchange(is_warm_, true) && model_.pipeline().work_unit();
  if (clock.has_first_run_work && !is_generative && !meets_new_shapes) return answers;

  const std::vector<Lap>& laps = clock.laps();
  work.duration_ns = sum_of<int64_t>(
      laps, [](const Lap& lap) { return lap.stage == enqueue_stage ? 0 : lap.duration_ns; });
  work.amount = sum_of(answers, [](const Answer& one) { return one.response.amount; });
  if (counts_work() && place) work_.add(*place, work);
  // A short batch has less to do. The top-up has whole ones in its place.
  if (can_repeat() && std::ssize(batch) < model_.provider().batch()) return answers;

  if (batch[0].inputs.contains(image_value) || batch[0].sample.recording)
    log(std::array{Lap{decode_stage, decode_ns}});
  log(laps);
  latencies_.add(start_ns, work.duration_ns);
  ++timed_count_;
  return answers;
}

void StagePass::score(const LoadedSample& sample, Answer answer) {
  try {
    if (answer.outputs) add_evaluated(answer.response, *answer.outputs);
  } catch (const NonFiniteOutput&) {
    answer.outputs.reset();
  }
  if (!answer.outputs) {
    if (on_answer) on_answer({});
    return scorer_->add_non_finite(sample);
  }
  if (on_answer) on_answer(*answer.outputs);
  scorer_->add(sample, std::move(*answer.outputs));
}

void StagePass::run_dataset(const std::function<void(double)>& on_progress) {
  prepare();
  const auto count = static_cast<double>(model_.provider().selection()->count());
  double done = 0;
  int64_t place = 0;
  const auto visit = [&](std::vector<LoadedSample>& batch, int64_t decode_ns) {
    for (LoadedSample& loaded : batch)
      loaded.is_scored = on_answer || scorer_->needs_evaluation(loaded.sample);
    std::vector<Answer> answers = run_batch(batch, decode_ns, place++);
    for (size_t i = 0; i < batch.size(); ++i) score(batch[i], std::move(answers[i]));
    done += static_cast<double>(batch.size());
    on_progress(done / count);
    return !is_enough || !is_enough();
  };
  if (!for_each_batch(model_.provider().batch(), visit)) return;
  model_.pipeline().finish();
  scorer_->finish();
}

void StagePass::time_more_batches() {
  constexpr int64_t budget_ns = to_ns(1);
  // A pipeline that does first-run work on every batch would never be done.
  constexpr int most_untimed = 4;
  const Job& job = model_.job();
  const int64_t size = model_.provider().batch();
  const int64_t start_ns = now_ns() - latencies_.sum_ns();
  const int64_t deadline_ns = now_ns() + to_ns(job.benchmark.get<double>("max_duration"));
  int untimed = 0;
  const auto wants_more = [&] {
    if (untimed == most_untimed) return false;
    if (timed_count_ < job.pipeline_batches) return timed_count_ == 0 || now_ns() < deadline_ns;
    return timed_count_ < samples_needed(0.99) && now_ns() - start_ns < budget_ns;
  };
  const auto visit = [&](std::vector<LoadedSample>& batch, int64_t decode_ns) {
    decode_ns = decode_ns * size / std::ssize(batch);
    for (size_t i = 0; std::ssize(batch) < size; ++i) batch.push_back(LoadedSample(batch[i]));
    const int64_t before = timed_count_;
    for (int run = 0; run < 2 && timed_count_ == before; ++run) run_batch(batch, decode_ns);
    untimed = timed_count_ == before ? untimed + 1 : 0;
    return wants_more();
  };
  while (wants_more()) for_each_batch(size, visit);
}

// Times the batches that scoring did not: the first, or all of them if nothing was scored.
void StagePass::complete_work() {
  const int64_t size = model_.provider().batch();
  const int64_t count = (model_.provider().selection()->count() + size - 1) / size;
  int64_t place = 0;
  for_each_batch(size, [&](std::vector<LoadedSample>& batch, int64_t decode_ns) {
    for (int run = 0; run < 2 && !work_.has(place); ++run) run_batch(batch, decode_ns, place);
    return ++place < count && !work_.has(count - 1);
  });
}

void StagePass::keep_busy(double seconds, const std::function<void()>& on_start) {
  constexpr int64_t held_batches = 4;
  const int64_t size = model_.provider().batch();
  model_.runner().clock().is_detailed = false;
  for_each_batch(held_batches * size, [&](std::vector<LoadedSample>& held, int64_t /*decode_ns*/) {
    for (size_t i = 0; std::ssize(held) % size != 0; ++i) held.push_back(LoadedSample(held[i]));
    on_start();
    const int64_t end_ns = now_ns() + to_ns(seconds);
    for (size_t first = 0; now_ns() < end_ns; first = (first + size) % held.size())
      answer(Batch(held).subspan(first, size));
    return false;
  });
}

void StagePass::top_up() {
  // More pictures at once would show in the peak memory.
  constexpr int64_t most_held = 4;
  // A slower pipeline would need seconds, and gains little from batches that overlap.
  constexpr int64_t slowest_overlapped_ns = to_ns(0.1);
  prepare();
  if (counts_work()) complete_work();
  time_more_batches();
  // A few samples tell nothing of the throughput of others that differ in size.
  if (model_.pipeline().work_unit()) return;
  if (timed_count_ == 0 || latencies_.sum_ns() / timed_count_ > slowest_overlapped_ns) return;
  model_.runner().clock().is_detailed = false;
  for_each_batch(most_held, [&](std::vector<LoadedSample>& held, int64_t /*decode_ns*/) {
    samples_per_s_ = measure_throughput(model_, std::move(held));
    return false;
  });
}

void StagePass::run_tensors(Count count) {
  constexpr int64_t most_rounds = 200;
  constexpr int64_t budget_ns = 500'000'000;
  const InputProvider& provider = model_.provider();
  StageClock& clock = model_.runner().clock();
  clock.is_detailed = true;
  const int64_t rounds = count ? (*count + provider.batch() - 1) / provider.batch() : most_rounds;
  const int64_t start_ns = now_ns();
  for (int64_t round = 0; round < rounds; ++round) {
    const Tensors inputs = count ? provider.redrawn(round) : provider.inputs();
    for (int run = 0; run == 0 || (run == 1 && clock.has_first_run_work); ++run) {
      clock.restart();
      model_.runner().graph().run(inputs);
    }
    log(clock.laps());
    ++timed_count_;
    if (!count && now_ns() - start_ns > budget_ns) break;
  }
}

void StagePass::report_times(Record& record) const {
  record.stages.clear();
  for (const auto& [name, log] : logs_) {
    const Stage stage = summarize_stage(name, *log, timed_count_);
    if (name == enqueue_stage) {
      record.timing.value().enqueue_ms = stage.p50_ms;
    } else {
      record.stages.push_back(stage);
    }
  }
  if (latencies_.count() > 0 && !model_.job().check_pass) {
    const Latencies all = latencies_in({&latencies_, 1});
    record.pipeline = summarize_pipeline({model_.provider().batch()}, {&all}, samples_per_s_);
    model_.describe_places(*record.pipeline);
    if (counts_work()) record.pipeline->work = work_.rate(*work_unit_);
  }
}

void StagePass::report(Record& record) const {
  report_times(record);
  scorer_->report(record);
  const std::string preprocessing = model_.pipeline().describe_preprocessing();
  if (record.outputs && !preprocessing.empty()) record.outputs->preprocessing = preprocessing;
  if (record.quality) record.quality->preprocessing = preprocessing;
  model_.pipeline().annotate(record);
}

}  // namespace headroom
