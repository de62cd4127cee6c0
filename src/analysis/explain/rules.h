#pragma once

#include <optional>
#include <vector>

#include "record/record.h"

namespace headroom {

namespace severity {
inline constexpr const char* error = "error";      // The figures are not of a working model.
inline constexpr const char* warning = "warning";  // They may mislead.
inline constexpr const char* info = "info";
}  // namespace severity

using MaybeFinding = std::optional<Finding>;
using Rule = MaybeFinding (*)(const Record&);

// Whether the model works, and ran the way that it should.
std::vector<Rule> model_rules();
// Whether a language model fits, and what sets its pace.
std::vector<Rule> language_rules();
// Whether optimizing harmed it, and did all that was asked.
std::vector<Rule> optimization_rules();
// What the optimizers broke, if anything.
MaybeFinding optimization_damage(const Record& record);
// Whether they broke so much that the result is invalid. That finding is then an error.
bool is_damaged(const Record& record);
// Whether something else got in the way.
std::vector<Rule> disturbance_rules();
// Whether the device is in a state to do its best.
std::vector<Rule> device_rules();
// Returns a finding for each piece of software that is missing or does not fit.
std::vector<Finding> software_findings(const Record& record);
std::vector<Rule> probe_rules();
// How far the latencies can be trusted.
std::vector<Rule> timing_rules();
// Whether the GPU waits for the host, runs the right kernels, and is near its ceiling.
std::vector<Rule> host_rules();
std::vector<Rule> kernel_rules();
std::vector<Rule> ceiling_rules();
// Whether a user's program gives the GPU much to do at all.
MaybeFinding host_bound(const Record& record);
// What holds a flow back, and what went wrong in it.
std::vector<Rule> flow_rules();
// How whole the logs are.
std::vector<Rule> log_rules();

using ComparisonRule = MaybeFinding (*)(const Record& a, const Record& b, const Comparison&);
std::vector<ComparisonRule> comparison_rules();

// The first finding that `check` makes on one of the record's runs. With several runs, its evidence
// says which.
MaybeFinding in_any_run(const Record& record, MaybeFinding (*check)(const Run&));

}  // namespace headroom
