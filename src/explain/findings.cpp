#include "explain/findings.h"

#include <fmt/format.h>

#include <algorithm>

#include "explain/rules.h"

namespace headroom {

MaybeFinding in_any_run(const Record& record, MaybeFinding (*check)(const Run&)) {
  for (size_t index = 0; index < record.runs.size(); ++index) {
    MaybeFinding finding = check(record.runs[index]);
    if (!finding) continue;
    if (record.runs.size() > 1 && record.runs[index].label != "tegrastats") {
      finding->evidence += fmt::format(" (Run {}, batch {}.)", index + 1, record.runs[index].batch);
    }
    return finding;
  }
  return {};
}

std::vector<Finding> find_all(const Record& record) {
  std::vector<Finding> findings;
  for (const auto& rules :
       {model_rules(), probe_rules(), device_rules(), disturbance_rules(), kernel_rules(),
        host_rules(), ceiling_rules(), timing_rules(), log_rules()}) {
    for (const Rule rule : rules) {
      if (MaybeFinding finding = rule(record)) findings.push_back(std::move(*finding));
    }
  }
  rank(findings);
  return findings;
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
