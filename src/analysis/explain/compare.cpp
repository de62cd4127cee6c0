#include "analysis/explain/compare.h"

#include "analysis/explain/audio_time.h"
#include "analysis/explain/findings.h"
#include "analysis/explain/rules.h"
#include "base/error.h"
#include "base/stats/descriptive.h"
#include "record/quality.h"
#include "tasks/paired_answers.h"

namespace headroom {
namespace {

// What casts doubt on a side's own figures casts doubt on the comparison.
void add_own_findings(const Record& record, std::vector<Finding>& findings) {
  const size_t of_comparisons = findings.size();
  for (Finding finding : find_all(record)) {
    const auto end = findings.begin() + static_cast<ptrdiff_t>(of_comparisons);
    const bool is_told = std::any_of(findings.begin(), end, [&](const Finding& other) {
      return other.id == finding.id && !other.message.starts_with("In ");
    });
    if (is_told || (finding.severity == severity::info && finding.id != "several-runs" &&
                    finding.id != "incomplete-profile"))
      continue;
    finding.message = fmt::format("In {}: {}", record.name, finding.message);
    finding.time_share.reset();
    findings.push_back(std::move(finding));
  }
}

}  // namespace

Number latency_ratio(const PipelineTiming& b, const PipelineTiming& a) {
  if (ms_per_audio_s(a) > 0.0 && ms_per_audio_s(b)) return *ms_per_audio_s(b) / *ms_per_audio_s(a);
  const auto figure = a.p50_ms && b.p50_ms ? &PipelineTiming::p50_ms : &PipelineTiming::mean_ms;
  return a.*figure > 0.0 && b.*figure ? *(b.*figure) / *(a.*figure) : Number();
}

Side side_of(const Record& record, const Record* first) {
  Side side{record.name};
  if (record.timing) side.p50_ms = typical_ms(*record.timing);
  side.pipeline = record.pipeline;
  side.quality = headline(record.quality);
  if (record.energy) side.energy_j = record.energy->per_inference_j;
  if (record.model && record.model->size_bytes > 0) side.size_bytes = record.model->size_bytes;
  if (record.memory)
    std::tie(side.peak_rss_mb, side.peak_gpu_mb) =
        std::tie(record.memory->peak_rss_mb, record.memory->peak_gpu_mb);
  if (const auto& runtime = record.runtime) {
    side.setup = fmt::format("{}, {}{}", runtime->name, runtime->device,
                             runtime->precision ? ", " + *runtime->precision : "");
  }
  if (first != nullptr && first->quality && record.quality)
    side.answers = pair_answers(*first->quality, *record.quality);
  std::vector<double> latencies;
  for (const Run& run : record.runs) {
    if (record.timing && is_run_of(run, *record.timing)) append(latencies, run.samples.latency_ms);
  }
  std::ranges::sort(latencies);
  for (int percent = 0; latencies.size() > 1 && percent <= 100; ++percent)
    side.quantiles_ms.push_back(quantile_of_sorted(latencies, percent / 100.0));
  return side;
}

Record compare_records(const std::vector<Record>& records, const CompareOptions& options) {
  ensure(records.size() > 1, "two results to compare");
  const Record& a = records[0];
  Record result{.kind = "comparison"};
  result.name = records.size() == 2 ? records[1].name + " against " + a.name : "Against " + a.name;
  for (const Record& b : std::span(records).subspan(1)) {
    Comparison& comparison = result.comparisons.emplace_back(Comparison{b.name});
    comparison.differences = context_differences(a, b);
    split_change(a, b, comparison);
    judge(a, b, options, comparison);
    if (a.pipeline && b.pipeline && !(ms_per_audio_s(a.pipeline) && ms_per_audio_s(b.pipeline)))
      comparison.pipeline_ratio = latency_ratio(*b.pipeline, *a.pipeline);
    for (const ComparisonRule rule : comparison_rules()) {
      MaybeFinding finding = rule(a, b, comparison);
      if (!finding) continue;
      if (records.size() > 2)
        finding->message = fmt::format("B is {}: {}", b.name, finding->message);
      result.findings.push_back(std::move(*finding));
    }
  }
  for (const Record& record : records) {
    result.sides.push_back(side_of(record, &record != &a ? &a : nullptr));
    add_own_findings(record, result.findings);
  }
  rank(result.findings);
  const Comparison& first = result.comparisons[0];
  std::tie(result.verdict, result.ratio, result.ratio_ci) =
      std::tie(first.verdict, first.ratio, first.ratio_ci);
  return result;
}

}  // namespace headroom
