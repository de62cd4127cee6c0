#include "measure/check_pass.h"

#include "base/clock.h"
#include "base/resource/cache.h"
#include "data/dataset.h"
#include "data/folders.h"
#include "data/made_up.h"
#include "data/npy.h"
#include "measure/sample_files.h"
#include "runtime/output_checks.h"
#include "tasks/presets.h"

namespace headroom {
namespace {

constexpr size_t made_up_batches = 8;
constexpr size_t most_file_batches = 32;
constexpr size_t max_kept_calls = 200;
constexpr size_t max_kept_bytes = 256 * mebibyte;
constexpr const char* calibration_samples = "the samples for calibration";

}  // namespace

bool has_real_samples(const std::optional<Block>& dataset) {
  return dataset && type_of(dataset_types(), *dataset).read && !is_made_up(*dataset);
}

void reach_every_graph(Job& job) {
  if (job.model.size() > 1 && !job.dataset && job.benchmark.get<Json>("input").empty())
    job.dataset = made_up_dataset(task_of(job.model_wrapper).feeds_on);
}

void prefer_real_samples(Job& job, Progress& progress) {
  const Text location = job.benchmark.find<std::string>("calibration");
  job.benchmark.set("calibration", nullptr);
  if (!location || has_real_samples(job.dataset)) return;
  if (job.benchmark.get<Json>("input").empty()) {
    if (const auto dataset = calibration_dataset(job.model_wrapper, *location, progress)) {
      job.dataset = dataset;
      return job.benchmark.set("calibration", *location);
    }
  }
  const fs::path folder = fetch_folder(parse_resource(*location), progress);
  job.benchmark.set("calibration", folder);
  if (!signature_of(job.model_wrapper).takes(image_value) ||
      !job.benchmark.get<Json>("input").empty())
    return;
  job.dataset = dataset_at(images_dataset(), folder);
}

CheckPass::CheckPass(ModelInstance& model) : model_(model), job_(model.job()) {
  summary_.has_random_weights = job_.model_wrapper.parameters.find<bool>("random_weights") == true;
  if (model.provider().takes_samples()) model.pipeline().make_repeatable();
  summary_.gives_sound =
      contains(model.provider().signature().outputs, ValueKind::audio, &ValueSpec::kind);
  model.runner().observe({.before =
                              [this](const Graph& graph, const Tensors& inputs) {
                                if (known_outputs_)
                                  return graph.name() == main_graph ? known_outputs_ : std::nullopt;
                                if (job_.model.size() > 1) keep(graph, CallPart::inputs, inputs);
                                return std::optional<Tensors>();
                              },
                          .after =
                              [this](const Graph& graph, const Tensors& outputs) {
                                if (!known_outputs_) keep(graph, CallPart::outputs, outputs);
                              }});
}

// A call's inputs come first, and are kept only if its outputs will be.
void CheckPass::keep(const Graph& graph, CallPart part, const Tensors& tensors) {
  Kept& kept = kept_[graph.name()];
  const bool starts_call = part == CallPart::inputs || job_.model.size() == 1;
  if (starts_call) kept.is_full = kept.calls == max_kept_calls || kept.bytes > max_kept_bytes;
  if (kept.is_full) return;
  save_call(job_.outputs_folder, graph.name(), part, kept.calls, tensors);
  for (const Tensor& tensor : tensors) kept.bytes += tensor.byte_size();
  if (part == CallPart::inputs || kept.calls++ > 0) return;
  for (const Tensor& output : tensors) summary_.output_names[graph.name()].push_back(output.name);
}

void CheckPass::keep_answer(Values outputs) {
  if (const auto evaluated = outputs.extract(evaluated_value)) {
    if (std::holds_alternative<Objects>(evaluated.mapped()))
      outputs[objects_value] = std::move(evaluated.mapped());
  }
  summary_.answers.add(result_of(std::move(outputs)));
}

bool CheckPass::end_batch() {
  // A graph may run only on a later sample: on one that shows a person, or on a second frame.
  const auto has_run = [&](const auto& graph) { return kept_[graph.first].calls > 0; };
  summary_.is_cut_short = job_.check_seconds &&
                          to_seconds(now_ns() - start_ns_) >= *job_.check_seconds &&
                          std::ranges::all_of(job_.model, has_run);
  return ++summary_.batch_count == job_.check_batches || summary_.is_cut_short;
}

void CheckPass::listen_to(StagePass& pass) {
  if (!summary_.has_random_weights && model_.legend().kind != ResultKind::values) {
    pass.on_answer = std::bind_front(&CheckPass::keep_answer, this);
  } else if (has_real_samples(job_.dataset) &&
             contains(model_.provider().signature().outputs, text_value, &ValueSpec::name)) {
    pass.on_answer = [this](const Values& outputs) {
      const auto* text = outputs.get_if<std::string>(text_value);
      summary_.answers.texts.push_back(text != nullptr ? *text : "");
    };
  }
  pass.is_enough = [this] { return end_batch(); };
}

std::vector<Tensors> CheckPass::calibration_batches() const {
  const InputProvider& provider = model_.provider();
  const Text folder = job_.benchmark.find<std::string>("calibration");
  const size_t group = provider.inputs().size();
  if (!folder || group == 0) return {};
  const std::vector<fs::path> files = list_samples(*folder, false);
  const size_t count = files.size() / group;
  std::vector<Tensors> batches;
  // They are spread over all of the files, which may be sorted by class.
  const size_t picked = std::min(count, most_file_batches);
  for (size_t i = 0; i < picked; ++i) {
    const auto own = std::span(files).subspan(i * count / picked * group, group);
    append(batches, load_batches(own, provider.inputs(), most_file_batches / picked));
  }
  return batches;
}

// Has the pipeline read outputs for the user's own tensor, as if that were a picture of its size.
void CheckPass::decode(const Tensor& input, Tensors outputs) {
  Pipeline& pipeline = model_.pipeline();
  const std::vector<TensorSpec> spec = {{input.name, input.type, input.shape}};
  const Shape shape = pipeline.settle_shapes(spec, spec, nullptr).at(0);
  pipeline.check(outputs, input.shape[0]);
  if (model_.legend().kind == ResultKind::values) return;
  const size_t height = shape[1] <= 3 ? 2 : 1;
  const LoadedSample blank{
      {}, {image_value, share(Image(shape[height + 1], shape[height], 3))}, true};
  known_outputs_ = std::move(outputs);
  for (const Response& response : model_.submit(std::vector(input.shape[0], blank))) {
    try {
      Values answer = response.finish();
      add_evaluated(response, answer);
      keep_answer(std::move(answer));
    } catch (const NonFiniteOutput&) {
      keep_answer({});
    }
  }
}

void CheckPass::run_tensors() {
  const InputProvider& provider = model_.provider();
  std::vector<Tensors> real = calibration_batches();
  summary_.samples = real.empty() ? provider.source() : calibration_samples;
  if (!provider.has_random_values()) {
    if (!real.empty()) summary_.samples = provider.source() + " and " + calibration_samples;
    real.insert(real.begin(), provider.inputs());
  }
  summary_.has_real_samples = !real.empty();
  bool decodes = !real.empty() && !summary_.has_random_weights &&
                 provider.signature().takes(image_value) && provider.inputs().size() == 1;
  for (size_t i = 0; i < (real.empty() ? made_up_batches : real.size()); ++i) {
    const Tensors inputs = real.empty() ? provider.variation(i) : real[i];
    const Tensors outputs = model_.runner().graph().run(inputs);
    try {
      if (decodes) decode(inputs[0], outputs);
    } catch (const InputError&) {
      // With --input, a preset need not fit its model. The tensors are compared all the same.
      decodes = false;
    }
    known_outputs_.reset();
    if (end_batch()) break;
  }
}

void CheckPass::replay() {
  for (size_t call = 0;; ++call) {
    Tensors inputs;
    for (const fs::path& file :
         call_files(job_.replayed_folder, *job_.replayed, CallPart::inputs, call))
      inputs.push_back(load_npy(file));
    if (inputs.empty()) return;
    model_.runner().graph().run(std::move(inputs));
    ++summary_.batch_count;
  }
}

void CheckPass::finish(int64_t scored_count) {
  if (model_.provider().selection() != nullptr && !job_.replayed) {
    summary_.has_real_samples = has_real_samples(job_.dataset);
    summary_.samples =
        fmt::format("{} of {}", scored_count,
                    job_.benchmark.has("calibration")           ? calibration_samples
                    : summary_.has_real_samples                 ? "the dataset's samples"
                    : job_.dataset->type == shapes_dataset_name ? "the made-up pictures"
                                                                : "the made-up sounds");
  }
  if (!summary_.answers.results.empty()) {
    const Legend legend = model_.legend();
    summary_.answers.kind = legend.kind;
    summary_.answers.depth_kind = legend.depth_kind;
  }
  if (job_.source_graph) summary_.is_unaligned = read_data_flow(*job_.source_graph).is_unaligned;
  save_summary(summary_, job_.outputs_folder);
}

}  // namespace headroom
