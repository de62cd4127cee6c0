#include "measure/stage_pass.h"

#include "measure/summary.h"

namespace headroom {

StagePass::StagePass(ModelInstance& model) : model_(model) {
  const Job& job = model.job();
  const Selection* selection = model.provider().selection();
  if (selection == nullptr) return;
  ScorerSetup setup = scorer_setup(job.model_wrapper, model.legend(), *selection);
  // The files are of the run that the user sees.
  if (!job.check_pass && !job.profile_pass && job.with_stages) {
    setup.predictions = job.benchmark.find<std::string>("predictions");
    setup.render = job.benchmark.find<std::string>("render");
  }
  scorer_ = task_of(job.model_wrapper).make_scorer(std::move(setup));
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

void StagePass::run_batch(Batch batch, int64_t decode_ns) {
  if (model_.must_adapt_to(batch[0])) model_.adapt_to(batch[0]);
  StageClock& clock = model_.runner().clock();
  const std::vector<Response> responses = model_.submit(batch);
  for (size_t i = 0; i < batch.size(); ++i) {
    Values outputs;
    try {
      clock.skip();
      outputs = responses[i].finish();
      if (model_.provider().generative() == nullptr) clock.lap(postprocess_stage);
      add_evaluated(responses[i], outputs);
    } catch (const NonFiniteOutput&) {
      if (on_answer) on_answer({});
      scorer_->add_non_finite(batch[i]);
      continue;
    }
    if (on_answer) on_answer(outputs);
    scorer_->add(batch[i], std::move(outputs));
  }
  if (batch[0].inputs.contains(image_value)) log(std::array{Lap{"decode", decode_ns}});
  log(clock.laps());
}

void StagePass::run_dataset(const std::function<void(double)>& on_progress) {
  const Selection& selection = *model_.provider().selection();
  model_.runner().clock().is_detailed = true;
  if (!model_.job().check_pass && model_.provider().signature().takes(image_value))
    model_.runner().load_gpu_kernels();
  std::vector<LoadedSample> batch;
  int64_t decode_ns = 0;
  int64_t seen = 0;
  bool is_video = false;
  bool is_stopped = false;
  const auto run = [&] {
    run_batch(batch, std::exchange(decode_ns, 0));
    batch.clear();
    on_progress(static_cast<double>(seen) / static_cast<double>(selection.count()));
    is_stopped = is_enough && is_enough() && seen < selection.count();
  };
  selection.for_each([&](const Sample& sample) {
    is_video = sample.decode && sample.frame_rate;
    const int64_t start_ns = now_ns();
    batch.push_back(load_sample(sample));
    decode_ns += now_ns() - start_ns;
    batch.back().is_scored = on_answer || scorer_->needs_evaluation(sample);
    if (++seen == selection.count() || std::ssize(batch) == model_.provider().batch()) run();
    return !is_stopped;
  });
  if (is_stopped) return;
  // A video is counted without decoding it, and a coded frame may give no picture.
  if (seen != selection.count() && !is_video)
    throw InputError("the dataset changed while it was read");
  if (!batch.empty()) run();
  model_.pipeline().finish();
  scorer_->finish();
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
    clock.restart();
    model_.runner().graph().run(count ? provider.redrawn(round) : provider.inputs());
    log(clock.laps());
    if (!count && now_ns() - start_ns > budget_ns) break;
  }
}

void StagePass::report(Record& record) const {
  record.stages.clear();
  for (const auto& [name, log] : logs_) {
    const Stage stage = summarize_stage(name, *log);
    if (name == enqueue_stage) {
      record.timing.value().enqueue_ms = stage.p50_ms;
    } else {
      record.stages.push_back(stage);
    }
  }
  if (!scorer_) return;
  scorer_->report(record);
  const std::string preprocessing = model_.pipeline().describe_preprocessing();
  if (record.outputs && !preprocessing.empty()) record.outputs->preprocessing = preprocessing;
  if (record.quality) record.quality->preprocessing = preprocessing;
  model_.pipeline().annotate(record);
}

}  // namespace headroom
