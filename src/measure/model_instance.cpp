#include "measure/model_instance.h"

#include "base/text.h"
#include "runtime/sequence_lengths.h"

namespace headroom {
namespace {

// A plane is a part of an output, so one that the GPU has looked through need not be read again.
bool holds_only_numbers(const Value& value, bool has_finite_outputs) {
  if (const auto* objects = std::get_if<Objects>(&value)) return all_of(*objects, is_finite);
  if (const auto* plane = std::get_if<Plane>(&value))
    return has_finite_outputs || all_finite(plane->values);
  if (const auto* audio = std::get_if<Audio>(&value)) return all_finite(audio->samples);
  const auto* tensor = std::get_if<Tensor>(&value);
  return tensor == nullptr || !has_non_finite(*tensor);
}

// A generative pipeline has a say in how its graph is loaded.
const Model& planned(Job& job, const InputProvider& provider) {
  if (GenerativePipeline* generative = provider.generative()) {
    const double least_seconds = job.has_power_sensor() ? job.min_duration_s : 0;
    generative->plan({job.benchmark, job.dataset, job.sample_limit, least_seconds, job.with_stages,
                      job.reference},
                     job.main());
  }
  return job.model;
}

class Collector final : public Responder {
 public:
  Collector(size_t count, const ModelInstance::PartListener& on_part)
      : responses(count), on_part_(on_part) {}

  void respond(size_t index, Response response) override {
    responses.at(index) = std::move(response);
  }
  void respond_in_part(size_t index, const Values& outputs) override {
    if (on_part_) on_part_(index, outputs);
  }

  std::vector<Response> responses;

 private:
  const ModelInstance::PartListener& on_part_;
};

}  // namespace

ModelInstance::ModelInstance(Job job, int priority)
    : job_(std::move(job)),
      provider_(job_),
      runner_(planned(job_, provider_), parse_device(job_.device), priority) {
  runner_.graph().name_stage(provider_.pipeline() != nullptr ? pipeline().main_stage() : "compute");
  runner_.observe({.after = std::bind_front(&NanWatch::look, &nan_watch_), .needs_host = false});
}

Pipeline& ModelInstance::pipeline() const {
  ensure(provider_.pipeline() != nullptr, "a model with a task");
  return *provider_.pipeline();
}

Legend ModelInstance::legend() const {
  Legend legend = pipeline().legend();
  legend.has_random_weights = job_.model_wrapper.parameters.find<bool>("random_weights") == true;
  if (legend.outputs.empty()) legend.outputs = provider_.signature().outputs;
  return legend;
}

void ModelInstance::describe_places(PipelineTiming& timing) {
  if (!provider_.signature().takes(image_value)) return;
  timing.preprocessing = pipeline().preprocesses_on_gpu(runner_) ? "gpu" : "cpu";
  timing.postprocessing = runner_.graph().kept_outputs() ? "gpu" : "cpu";
  timing.cpu_reason = runner_.images().cpu_reason();
}

void ModelInstance::fit(const std::optional<std::vector<TensorSpec>>& declared) {
  if (provider_.generative() != nullptr) {
    provider_.take_example(runner_);
  } else {
    provider_.fit(declared ? *declared : runner_.graph().inputs());
  }
  runner_.graph().declare(provider_.inputs());
  if (!provider_.takes_samples() || !runner_.stream().device().is_cuda() ||
      provider_.batch() != 1 || job_.benchmark.has("batch") || job_.check_pass)
    return;
  awaited_wide_batch_ = provider_.signature().crops_per_batch;
  if (job_.served_batch && !pipeline().varies_shape()) awaited_wide_batch_ = job_.served_batch;
}

Tensors ModelInstance::run_first() {
  try {
    return infer(runner_.graph().session(), provider_.inputs());
  } catch (const Error& error) {
    const Texts suspects = provider_.inputs_affecting_time();
    if (suspects.empty() || error.code() != ExitCode::machine_cannot ||
        contains(lower(error.what()), "memory"))
      throw;
    throw InputError(
        "the model fails on made-up values of '{0}'; give real ones with --input {0}=FILE.npy: {1}",
        suspects[0], error.what());
  }
}

void ModelInstance::check(Tensors first_outputs, bool runs_second) {
  Session& session = runner_.graph().session();
  // A model that takes logarithms is sound, and only its graph could have told so beforehand.
  if (runs_second && any_of(first_outputs, has_non_finite)) {
    provider_.find_range(
        [&] { return none_of(infer(session, provider_.inputs()), has_non_finite); });
    first_outputs = run_first();
  }
  try {
    if (provider_.takes_samples() && checks_task_)
      pipeline().check(first_outputs, provider_.batch());
  } catch (const InputError& error) {
    // Some decoders tell outputs apart by their values, which a broken model hides.
    if (none_of(first_outputs, has_non_finite)) throw;
    throw Error(ExitCode::limit_missed,
                fmt::format("{}, and {}", NonFiniteOutput().what(), error.what()));
  }
  reference_ =
      make_reference(session, provider_.inputs(), std::move(first_outputs),
                     runs_second || can_capture() ? provider_.others() : provider_.inputs());
}

// A CUDA graph would speed the headline up, and could not be used for samples of other sizes.
bool ModelInstance::can_capture() {
  return can_capture_lengths() && !(checks_task_ && pipeline().varies_shape());
}

bool ModelInstance::can_capture_lengths() {
  Graph& main = runner_.graph();
  return main.can_capture() && (!checks_task_ || !provider_.has_open_length() ||
                                main.session().describe().captures_several);
}

void ModelInstance::capture() {
  Graph& main = runner_.graph();
  if (!checks_task_ || !provider_.has_open_length()) return main.capture(reference_);
  const int64_t timed = provider_.inputs()[0].shape[1];
  for (const int64_t length : lengths_to_capture(provider_.batch(), pipeline().longest_length())) {
    if (length == timed) continue;
    const Tensors inputs = provider_.inputs_of_length(length, 0);
    main.capture_among_others(make_reference(main.session(), inputs, infer(main.session(), inputs),
                                             provider_.inputs_of_length(length, 1)));
  }
  main.capture_among_others(reference_);
}

void ModelInstance::start_serving() {
  Graph& main = runner_.graph();
  if (job_.benchmark.has("batch")) job_.batch = job_.benchmark.get<Shape>("batch").at(0);
  checks_task_ = true;
  fit();
  check(run_first(), false);
  ensure(main.describe().device == job_.device, "the runtime to use the device that it was given");
  if (can_capture()) capture();
  awaits_shape_ = pipeline().varies_shape() && main.can_capture();
  runner_.load_gpu_kernels();
}

bool ModelInstance::must_adapt_to(const LoadedSample& sample) {
  const Graph& main = runner_.graph();
  if (awaits_shape_ || awaited_wide_batch_ ||
      (main.is_captured() && pipeline().varies_shape() &&
       pipeline().shapes_for(sample) != main.captured_shapes()))
    return true;
  return any_of(runner_.graphs(),
                [](const auto& graph) { return graph.second.has_steady_shapes(); });
}

void ModelInstance::adapt_to(const LoadedSample& sample) {
  for (auto& [name, graph] : runner_.graphs()) {
    if (graph.has_steady_shapes()) graph.capture_as_used();
  }
  Graph& main = runner_.graph();
  if (const Count batch = std::exchange(awaited_wide_batch_, {})) main.open_wide(*batch);
  if (!pipeline().varies_shape()) return;
  const std::vector<Shape> shapes = pipeline().shapes_for(sample);
  if (std::exchange(awaits_shape_, false)) {
    Tensors inputs;
    Tensors others;
    for (const TensorSpec& spec : main.inputs()) {
      inputs.push_back(Tensor::allocate(spec.name, spec.type, shapes.at(inputs.size())));
      fill(others.emplace_back(inputs.back().copy_as(spec.type)), {}, 0);
    }
    pipeline().write_example({&sample, 1}, inputs);
    main.capture(make_reference(main.session(), inputs, infer(main.session(), inputs), others));
  } else if (main.is_captured() && shapes != main.captured_shapes()) {
    main.drop_capture("its input follows the frames' size, which changed");
  }
}

int64_t ModelInstance::batch_for(int64_t count) {
  if (!provider_.signature().is_batchable || pipeline().varies_shape()) return 1;
  return std::min(count, runner_.graph().for_count(count).batch());
}

std::vector<Response> ModelInstance::submit(Batch batch, const PartListener& on_part) {
  const Signature& signature = provider_.signature();
  // Random weights may well overflow, and are watched only so that they take as long as real ones.
  const bool is_random = job_.model_wrapper.parameters.find<bool>("random_weights") == true;
  StageClock& clock = runner_.clock();
  Collector collector(batch.size(), on_part);
  clock.restart();
  clock.has_first_run_work = !std::exchange(has_run_a_batch_, true) && !signature.is_stateful;
  const int64_t rows = signature.is_batchable ? runner_.graph().for_count(std::ssize(batch)).batch()
                                              : provider_.batch();
  nan_watch_.begin_batch(batch.size(), signature.crops_per_batch ? 0 : rows,
                         !is_random && (clock.is_detailed || batch[0].is_scored));
  pipeline().submit(batch, runner_, collector);
  runner_.end_batch();
  if (provider_.generative() == nullptr) clock.lap(postprocess_stage);

  for (size_t i = 0; i < batch.size(); ++i) {
    Response& response = collector.responses[i];
    if (!batch[i].is_scored) response.evaluate = {};
    if (!response.finish) continue;
    response.finish = [finish = std::move(response.finish),
                       gave_nan = !is_random && nan_watch_.saw_nan(i),
                       all_finite = nan_watch_.saw_all_finite()] {
      if (gave_nan) throw NonFiniteOutput();
      Values outputs = finish();
      for (const auto& [name, value] : outputs) {
        if (!holds_only_numbers(value, all_finite)) throw NonFiniteOutput();
      }
      return outputs;
    };
  }
  return std::move(collector.responses);
}

}  // namespace headroom
