// What `doctor` finds missing from a machine's software.
#include <fmt/format.h>

#include "analysis/explain/rules.h"

namespace headroom {

std::vector<Finding> software_findings(const Record& record) {
  std::vector<Finding> findings;
  if (!record.device_state) return findings;
  for (const SoftwareProblem& lack : record.device_state->software_problems) {
    findings.push_back({"software-missing", lack.is_optional ? severity::info : severity::warning,
                        lack.problem + ".", fmt::format("It is needed for {}.", lack.needed_for),
                        "To fix it: " + lack.fix});
  }
  return findings;
}

}  // namespace headroom
