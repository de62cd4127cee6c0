#pragma once

#include <fmt/format.h>

#include "base/text.h"
#include "record/record.h"
#include "record/units.h"

namespace headroom {

namespace severity {
inline constexpr const char* error = "error";      // The figures are not of a working model.
inline constexpr const char* warning = "warning";  // They may mislead.
inline constexpr const char* info = "info";
}  // namespace severity

using MaybeFinding = std::optional<Finding>;
using Rule = MaybeFinding (*)(const Record&);

// These rules check that the model works, and ran the way that it should.
std::vector<Rule> model_rules();
// These tell whether a language model fits, and what sets its pace.
std::vector<Rule> language_rules();
// These tell what holds a server back.
std::vector<Rule> serving_rules();
// These check that optimizing did no harm, and did all that was asked.
std::vector<Rule> optimization_rules();
// Returns a finding on what the optimizers broke, if anything.
MaybeFinding optimization_damage(const Record& record);
// Returns whether that finding is an error, which makes the result invalid.
bool is_damaged(const Record& record);
// These tell whether something else on the machine got in the way.
std::vector<Rule> disturbance_rules();
// These check that the device is in a state to do its best.
std::vector<Rule> device_rules();
// Returns a finding for each piece of software that is missing or does not fit.
std::vector<Finding> software_findings(const Record& record);
std::vector<Rule> probe_rules();
// These tell how far the latencies can be trusted.
std::vector<Rule> timing_rules();
// These tell whether the GPU waits for the host, runs the right kernels, and is near its ceiling.
std::vector<Rule> host_rules();
std::vector<Rule> kernel_rules();
std::vector<Rule> ceiling_rules();
// Returns a finding if a user's program gives the GPU little to do.
MaybeFinding host_bound(const Record& record);
// Returns what holds a flow back, and what went wrong in it.
std::vector<Finding> flow_findings(const Record& record);
// These find causes in the figures of other tools.
std::vector<Rule> pasted_rules();
// These tell whether the time is normal for the board, and what in a graph would slow it.
std::vector<Rule> prediction_rules();
// These tell what is missing from imported logs.
std::vector<Rule> log_rules();

using ComparisonRule = MaybeFinding (*)(const Record& a, const Record& b, const Comparison&);
std::vector<ComparisonRule> comparison_rules();

// Returns the first finding that `check` makes on one of the Record's runs. With several runs, its
// evidence says which.
MaybeFinding in_any_run(const Record& record, MaybeFinding (*check)(const Run&));
// Makes a Rule of such a check.
template <MaybeFinding (*Check)(const Run&)>
MaybeFinding in_any_run(const Record& record) {
  return in_any_run(record, Check);
}

// Returns a finding for each run that failed, and for each known warning of the run that is shown.
std::vector<Finding> message_findings(const Record& record);

// Returns whether the run that is shown printed a message that makes its figures void.
bool has_void_figures(const Record& record);

}  // namespace headroom
