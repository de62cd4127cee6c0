#include "measure/stage_pass.h"

#include "base/clock.h"
#include "measure/summary.h"

namespace headroom {

StagePass::StagePass(Lane& lane, const Feed& feed)
    : lane_(lane), feed_(feed), copies_inside_(lane.session().describe().runtime.copies_inside) {}

StagePass::Timer& StagePass::timer(const std::string& stage) {
  const auto found = std::ranges::find(timers_, stage, &Timer::name);
  return found != timers_.end() ? *found : timers_.emplace_back(Timer{stage});
}

void StagePass::skip() { since_ns_ = now_ns(); }

int64_t StagePass::take_elapsed_ns() {
  const int64_t end_ns = now_ns();
  return end_ns - std::exchange(since_ns_, end_ns);
}

void StagePass::set_timed(bool is_timed) {
  is_timed_ = is_timed;
  skip();
}

void StagePass::lap(const char* stage) {
  if (!is_timed_) return;
  const int64_t duration_ns = take_elapsed_ns();
  std::optional<int64_t>& sum_ns = timer(stage).in_batch_ns;
  sum_ns = sum_ns.value_or(0) + duration_ns;
  skip();
}

void StagePass::log(const std::string& stage, int64_t duration_ns) {
  if (is_timed_) timer(stage).log->add(since_ns_ - duration_ns, duration_ns);
  skip();
}

void StagePass::end_batch() {
  for (Timer& stage : timers_) {
    if (const auto sum_ns = std::exchange(stage.in_batch_ns, {}))
      stage.log->add(since_ns_ - *sum_ns, *sum_ns);
  }
}

std::vector<Tensor> StagePass::run_model(std::span<const Tensor> inputs, bool keep) {
  if (known_outputs_) return *known_outputs_;
  Session& session = lane_.session();
  const Stream& stream = lane_.stream();
  skip();
  session.set_inputs(inputs);
  stream.synchronize();
  if (!copies_inside_) log("copy_in", take_elapsed_ns());
  session.enqueue();
  since_ns_ += session.overhead_ns();
  if (is_timed_ && !copies_inside_ && stream.device().is_cuda())
    enqueue_log_->add(since_ns_, now_ns() - since_ns_);
  stream.synchronize();
  if (!copies_inside_)
    log(feed_.task() != nullptr ? feed_.task()->main_stage() : "compute", take_elapsed_ns());
  std::vector<Tensor> outputs = keep ? session.output_views() : session.fetch_outputs();
  if (keep && !can_pass_on(outputs)) outputs = session.fetch_outputs();
  log(copies_inside_ ? "copies_and_compute" : "copy_out", take_elapsed_ns());
  if (on_outputs) on_outputs(outputs);
  skip();
  return outputs;
}

std::vector<Tensor> StagePass::run_main_and_keep(const Tensor& input) {
  return run_model({&input, 1}, !on_outputs && lane_.shares_device_memory());
}

const std::vector<TensorSpec>& StagePass::inputs_of(const std::string& graph) {
  if (!side_inputs_.contains(graph)) {
    // The first call loads it, which is part of no stage.
    const int64_t start_ns = now_ns();
    side_inputs_[graph] = lane_.side_graph(graph).describe().inputs;
    since_ns_ += now_ns() - start_ns;
  }
  return side_inputs_[graph];
}

std::vector<Tensor> StagePass::run(const std::string& graph, std::vector<Tensor> inputs) {
  const std::vector<TensorSpec>& declared = inputs_of(graph);
  Session& session = lane_.side_graph(graph);
  skip();
  conform_inputs(graph, declared, inputs);
  session.set_inputs(inputs);
  lane_.stream().synchronize();
  const int64_t copy_in_ns = take_elapsed_ns();
  const auto compute = [&] {
    skip();
    session.enqueue();
    lane_.stream().synchronize();
    return take_elapsed_ns() - session.overhead_ns();
  };
  if (warmed_.insert(graph).second) compute();
  log(graph, compute());
  std::vector<Tensor> outputs = session.fetch_outputs();
  log(graph + "_copies", copy_in_ns + take_elapsed_ns());
  return outputs;
}

void StagePass::run_dataset(const std::function<void(double)>& on_progress) {
  const Selection& selection = *feed_.selection();
  input_ = feed_.inputs()[0].copy_as(feed_.inputs()[0].type);
  std::vector<LoadedSample> batch;
  int64_t seen = 0;
  bool is_video = false;
  bool is_stopped = false;
  const auto process = [&] {
    feed_.task()->process(batch, *this);
    end_batch();
    batch.clear();
    on_progress(static_cast<double>(seen) / static_cast<double>(selection.count()));
    is_stopped = is_enough && is_enough() && seen < selection.count();
  };
  selection.for_each([&](const Sample& sample) {
    is_video = sample.decode && sample.frame_rate;
    skip();
    batch.push_back(load_sample(sample));
    lap("decode");
    if (++seen == selection.count() || std::ssize(batch) == feed_.batch()) process();
    return !is_stopped;
  });
  if (is_stopped) return;
  // A video is counted without decoding it, and a coded frame may give no picture.
  if (seen != selection.count() && !is_video)
    throw InputError("the dataset changed while it was read");
  if (!batch.empty()) process();
  feed_.task()->finish();
}

void StagePass::decode(const Tensor& input, std::vector<Tensor> outputs) {
  Task& task = *feed_.bare_task();
  const TensorSpec spec{input.name, input.type, input.shape};
  task.input_shape(spec, spec);
  task.check(outputs, input.shape[0]);
  input_ = input.copy_as(input.type);
  known_outputs_ = std::move(outputs);
  const auto [width, height] = task.image_input().size();
  task.process(std::vector(input.shape[0], LoadedSample{{}, Image(width, height, 3)}), *this);
}

void StagePass::run_tensors(std::optional<int64_t> count) {
  constexpr int64_t most_rounds = 200;
  constexpr int64_t budget_ns = 500'000'000;
  const int64_t rounds = count ? (*count + feed_.batch() - 1) / feed_.batch() : most_rounds;
  const int64_t start_ns = now_ns();
  for (int64_t round = 0; round < rounds; ++round) {
    run_model(count ? feed_.redrawn(round) : feed_.inputs(), false);
    if (!count && now_ns() - start_ns > budget_ns) break;
  }
}

Number StagePass::enqueue_ms() const {
  return enqueue_log_->count() > 0 ? summarize_stage("", *enqueue_log_).p50_ms : Number();
}

std::vector<Stage> StagePass::stages() const {
  std::vector<Stage> stages;

  for (const Timer& stage : timers_) {
    if (stage.log->count() > 0) stages.push_back(summarize_stage(stage.name, *stage.log));
  }
  return stages;
}

}  // namespace headroom
