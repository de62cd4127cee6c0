#include "analysis/explain/findings.h"

#include <algorithm>

#include "analysis/explain/rules.h"

namespace headroom {
namespace {

// What a profile shows is at stake only in the part of a program that uses the GPU.
double profiled_share(const Record& record) {
  if (!record.program || !record.profile || !record.profile->gpu_span_ms ||
      !(record.program->wall_s > 0.0))
    return 1;
  return std::min(1.0, *record.profile->gpu_span_ms / 1e3 / *record.program->wall_s);
}

}  // namespace

MaybeFinding in_any_run(const Record& record, MaybeFinding (*check)(const Run&)) {
  for (size_t index = 0; index < record.runs.size(); ++index) {
    MaybeFinding finding = check(record.runs[index]);
    if (!finding) continue;
    if (record.runs.size() > 1 && record.runs[index].label != "tegrastats") {
      const Run& run = record.runs[index];
      finding->evidence += fmt::format(
          " (Run {}, {}.)", index + 1,
          describe_sizes({.batch = run.batch, .axes = run.timing.value_or(Timing()).axes}));
    }
    return finding;
  }
  return {};
}

std::vector<Finding> find_all(const Record& record) {
  std::vector<Finding> findings = software_findings(record);
  const auto apply = [&](const std::vector<Rule>& rules, double weight = 1) {
    for (const Rule rule : rules) {
      MaybeFinding finding = rule(record);
      if (finding && finding->time_share) *finding->time_share *= weight;
      if (finding) findings.push_back(std::move(*finding));
    }
  };
  for (const auto& rules : {optimization_rules(),
                            model_rules(),
                            language_rules(),
                            serving_rules(),
                            probe_rules(),
                            device_rules(),
                            disturbance_rules(),
                            {host_bound}})
    apply(rules);
  if (!has_void_figures(record)) {
    for (const auto& rules :
         {kernel_rules(), host_rules(), ceiling_rules(), pasted_rules(), prediction_rules()})
      apply(rules, profiled_share(record));
  }
  // A flow's latency follows its scene and its queues, and need not be steady.
  if (!record.flow) apply(timing_rules());
  if (record.flow) append(findings, flow_findings(record));
  apply(log_rules());
  // A rule that has found the same thing knows more of it than one message does.
  std::vector<Finding> printed = message_findings(record);
  std::erase_if(printed, [&](const Finding& one) {
    return contains(findings, one.id, &Finding::id) ||
           (one.id == "nvmap-allocation" && contains(findings, "fragmented-memory", &Finding::id));
  });
  findings.insert(findings.begin(), printed.begin(), printed.end());
  rank(findings);
  return findings;
}

Text why_invalid(const Record& record) {
  Texts errors;
  for (const Finding& finding : record.findings) {
    if (finding.severity == severity::error)
      errors.push_back(fmt::format("{} {} [{}]", finding.message, finding.evidence, finding.id));
  }
  return errors.empty() ? Text() : join(errors, " ");
}

void rank(std::vector<Finding>& findings) {
  // One whose cost cannot be told comes after those known to be large, and before the small ones.
  static constexpr double unknown_share = 0.15;
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::tuple(finding.severity != severity::error, finding.severity != severity::warning,
                      -finding.time_share.value_or(unknown_share));
  });
}

}  // namespace headroom
