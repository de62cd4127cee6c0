#include "measure/check_pass.h"

#include "base/clock.h"
#include "base/resource/cache.h"
#include "data/folders.h"
#include "data/picture_datasets.h"
#include "measure/sample_files.h"
#include "runtime/output_checks.h"

namespace headroom {
namespace {

constexpr size_t made_up_batches = 8;
constexpr size_t most_file_batches = 32;
constexpr const char* calibration_samples = "the samples for calibration";

}  // namespace

bool has_real_pictures(const std::optional<Block>& dataset) {
  return dataset && type_of(dataset_types(), *dataset).read && dataset->type != shapes_dataset_name;
}

void prefer_real_samples(Job& job, Progress& progress) {
  const Text location = job.benchmark.find<std::string>("calibration");
  job.benchmark.set("calibration", nullptr);
  if (!location || has_real_pictures(job.dataset)) return;
  const fs::path folder = fetch_folder(parse_resource(*location), progress);
  job.benchmark.set("calibration", folder);
  if (!task_of(job.model_wrapper).make_task || !job.benchmark.get<Json>("input").empty()) return;
  job.dataset = dataset_at(images_dataset(), folder);
}

CheckPass::CheckPass(const Job& job) : job_(job), writer_(job.outputs_folder) {
  summary_.has_random_weights = job.model_wrapper.parameters.find<bool>("random_weights") == true;
}

AnswerListener CheckPass::answer_listener() {
  if (job_.check_pass != outputs_pass || summary_.has_random_weights) return {};
  return [this](const Result& result) { summary_.answers.add(result); };
}

bool CheckPass::end_batch() {
  // A top-down model has given nothing yet if the first pictures show no person.
  summary_.is_cut_short = job_.check_seconds &&
                          to_seconds(now_ns() - start_ns_) >= *job_.check_seconds &&
                          !fs::is_empty(job_.outputs_folder);
  return ++summary_.batch_count == job_.check_batches || summary_.is_cut_short;
}

void CheckPass::listen_to(StagePass& pass) {
  start_ns_ = now_ns();
  pass.on_outputs = [this](const Tensors& outputs) { writer_.add(outputs); };
  pass.is_enough = [this] { return end_batch(); };
}

std::vector<Tensors> CheckPass::calibration_batches(const Feed& feed) const {
  const Text folder = job_.benchmark.find<std::string>("calibration");
  const size_t group = feed.inputs().size();
  if (!folder || group == 0) return {};
  const std::vector<fs::path> files = list_samples(*folder, false);
  const size_t count = files.size() / group;
  std::vector<Tensors> batches;
  // They are spread over all of the files, which may be sorted by class.
  const size_t picked = std::min(count, most_file_batches);
  for (size_t i = 0; i < picked; ++i) {
    const auto own = std::span(files).subspan(i * count / picked * group, group);
    std::ranges::move(load_batches(own, feed.inputs(), most_file_batches / picked),
                      std::back_inserter(batches));
  }
  return batches;
}

void CheckPass::run_tensors(Session& session, const Feed& feed, StagePass& pass) {
  std::vector<Tensors> real = calibration_batches(feed);
  summary_.samples = real.empty() ? feed.source() : calibration_samples;
  if (!feed.has_random_values()) {
    if (!real.empty()) summary_.samples = feed.source() + " and " + calibration_samples;
    real.insert(real.begin(), feed.inputs());
  }
  summary_.has_real_samples = !real.empty();
  bool decodes = !real.empty() && feed.bare_task() != nullptr && feed.inputs().size() == 1;
  start_ns_ = now_ns();
  for (size_t i = 0; i < (real.empty() ? made_up_batches : real.size()); ++i) {
    const Tensors inputs = real.empty() ? feed.variation(i) : real[i];
    const Tensors outputs = infer(session, inputs);
    writer_.add(outputs);
    try {
      if (decodes) pass.decode(inputs[0], outputs);
    } catch (const InputError&) {
      // With --input, a preset need not fit its model. The tensors are compared all the same.
      decodes = false;
    }
    if (end_batch()) break;
  }
}

void CheckPass::finish(const Feed& feed, const Record& record) {
  if (feed.task() != nullptr) {
    summary_.has_real_samples = has_real_pictures(job_.dataset);
    const int64_t count = record.outputs ? record.outputs->count : record.quality.value().count;
    summary_.samples = fmt::format("{} of {}", count,
                                   job_.benchmark.has("calibration") ? calibration_samples
                                   : summary_.has_real_samples       ? "the dataset's samples"
                                                                     : "the made-up pictures");
  }
  if (!summary_.answers.results.empty()) {
    const Legend legend = feed.bare_task()->legend();
    summary_.answers.kind = legend.kind;
    summary_.answers.depth_kind = legend.depth_kind;
  }
  if (job_.source_graph) summary_.is_unaligned = read_data_flow(*job_.source_graph).is_unaligned;
  save_summary(summary_, job_.outputs_folder);
}

}  // namespace headroom
