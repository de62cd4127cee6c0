#include <cmath>
#include <cstring>

#include "analysis/explain/findings.h"
#include "app/suite/suite.h"
#include "base/secrets.h"
#include "base/text.h"
#include "record/quality.h"
#include "record/requirement.h"
#include "record/serving_load.h"
#include "report/sections.h"

namespace headroom {
namespace {

// An exit code does not tell a download from a crash, and only it and the message leave a worker.
bool is_out_of_reach(const Error& error) {
  const std::string_view message = error.what();
  if (contains(message, "cannot download ")) return true;
  if (error.code() == ExitCode::bad_input)
    return message.starts_with("cannot read ") && message.ends_with(std::strerror(ENOENT));
  return error.code() == ExitCode::machine_cannot &&
         any_of(
             std::array{"the platform is ", "does not fit", "out of memory", "Failed to allocate"},
             [&](const char* phrase) { return contains(message, phrase); });
}

// Numbered steps, step_1 and on, become one stage.
void take_stages(const std::vector<Stage>& stages, SuiteRow& row) {
  for (const Stage& stage : stages) {
    if (!stage.mean_ms) continue;
    const std::string name = stage.name.starts_with("step_") ? "all_steps" : stage.name;
    if (row.stage_ms.empty() || row.stage_ms.back().first != name)
      row.stage_ms.emplace_back(name, 0);
    row.stage_ms.back().second += *stage.mean_ms;
  }
  // A decoder runs many times for each batch, which its mean does not show.
  if (all_of(stages, [&](const Stage& one) { return one.count == stages[0].count; })) return;
  row.stage_ms.emplace_back("whole_batch", sum_of<double>(stages, [](const Stage& stage) {
                              return stage.per_batch_ms.value_or(0);
                            }));
}

// The interval of several repeats covers the spread between processes, and that of one does not.
Number noise_of(const Record& record) {
  const Timing& timing = record.timing.value();
  if (!timing.p50_ci_ms || !((*timing.p50_ci_ms)[0] > 0)) return {};
  const double own = std::log((*timing.p50_ci_ms)[1] / (*timing.p50_ci_ms)[0]) / 2;
  const bool has_repeats =
      count_if(record.runs, [&](const Run& run) { return is_run_of(run, timing); }) > 1;
  return has_repeats ? own : std::hypot(own, single_run_noise);
}

void take_model(const ModelInfo& model, SuiteRow& row) {
  row.weights = model.stand_in ? "stand-in" : model.random_weights ? "random" : "real";
  row.licence_restriction = model.licence_restriction;
  row.parameter_count = model.parameter_count;
}

// The row's latency is that of a whole answer at the first load.
void take_loads(const Record& record, SuiteRow& row) {
  const ServingLoad& first = record.serving[0];
  std::tie(row.p50_ms, row.p99_ms, row.samples_per_s) =
      std::tie(first.latency_p50_ms, first.latency_p99_ms, first.requests_per_s);
  row.p50_noise = single_run_noise;
  if (record.server) row.peak_rss_mb = record.server->memory_mb;
  for (const ServingLoad& load : record.serving) {
    if (!load.output_tokens_per_s) continue;
    row.llm.push_back({.test = describe_load(load),
                       .tokens_per_s = *load.output_tokens_per_s,
                       .first_token_ms = load.ttft_p50_ms,
                       .between_tokens_p99_ms = load.gap_p99_ms,
                       .energy_per_token_j = load.energy_per_token_j,
                       .bandwidth_share = load.bandwidth_share});
  }
}

}  // namespace

void take_record(const Record& record, SuiteRow& row) {
  row.setup = describe_setup(record);
  if (record.model) take_model(*record.model, row);
  if (!row.parameter_count && record.original)
    row.parameter_count = record.original->parameter_count;
  if (record.timing) {
    row.p50_ms = record.timing->p50_ms;
    row.p50_noise = noise_of(record);
    row.p99_ms = record.timing->p99_ms;
    row.samples_per_s = record.timing->samples_per_s;
  }
  row.pipeline = record.pipeline;
  if (record.fidelity) row.cosine = record.fidelity->cosine;
  if (record.memory) {
    row.peak_rss_mb = record.memory->peak_rss_mb;
    row.peak_gpu_mb = record.memory->peak_gpu_mb;
  }
  if (record.energy) row.energy_j = record.energy->per_inference_j;
  take_stages(record.stages, row);
  row.llm = record.llm;
  if (!record.serving.empty()) take_loads(record, row);
  row.quality = headline(record.quality);
  if (record.outputs && !record.outputs->pictures.empty())
    row.picture = record.outputs->pictures[0];

  const Text errors = why_invalid(record);
  row.reason = errors ? errors : why_missed(record);
  row.status = errors ? "invalid" : row.reason ? "missed" : "done";
}

void take_failure(const Error& error, SuiteRow& row) {
  row.status = is_out_of_reach(error) ? "skipped" : "failed";
  row.reason = one_line(redact(error.what()));
}

}  // namespace headroom
