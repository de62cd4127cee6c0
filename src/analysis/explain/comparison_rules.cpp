// Why B differs from A.
#include "analysis/explain/activity_kinds.h"
#include "analysis/explain/rules.h"
#include "record/activities.h"

namespace headroom {
namespace {

double gpu_ms(const Record& record) { return total_ms(record.kernels) + total_ms(record.copies); }

MaybeFinding launches_slowed(const Record& a, const Record& b, const Comparison& comparison) {
  const Launches before = launches_of(a);
  const Launches after = launches_of(b);
  if (before.count < 100 || after.count < 100 || after.total_ms < 0.25 * gpu_ms(b) ||
      comparison.kernels.empty())
    return {};
  const double before_us = 1e3 * before.total_ms / static_cast<double>(before.count);
  const double after_us = 1e3 * after.total_ms / static_cast<double>(after.count);
  if (!(after_us > 1.3 * before_us)) return {};
  const Change& gpu = comparison.totals.at(0);
  const auto brief = [](double us) {
    return us >= 10 ? fmt::format("{:.0f}", us) : format_number(us);
  };
  return Finding{
      "launch-bound",
      severity::warning,
      fmt::format("GPU time {} from {} to {}, while {} launches rose from {} to {} µs each.",
                  gpu.b_ms < gpu.a_ms ? "fell" : "rose", words(format_ms(gpu.a_ms, gpu.b_ms))[0],
                  format_ms(gpu.b_ms),
                  before.count == after.count ? "the same " + format_count(after.count) : "the",
                  brief(before_us), brief(after_us)),
      fmt::format("Launching took {} in A and {} in B, so B likely waits for its CPU.",
                  format_ms(before.total_ms), format_ms(after.total_ms)),
      "Pin B's clocks (sudo jetson_clocks), and capture the launches in a CUDA graph. `headroom "
      "probe api` on both shows whether the CPU or the driver is slower.",
      (after.total_ms - before_us * static_cast<double>(after.count) / 1e3) /
          std::max(gpu_ms(b), after.total_ms)};
}

MaybeFinding startup_set_aside(const Record& a, const Record& b, const Comparison& comparison) {
  const auto largest = std::ranges::max_element(
      comparison.startup, {}, [](const Change& one) { return std::max(one.a_ms, one.b_ms); });
  if (largest == comparison.startup.end() || !largest->name.starts_with("cu")) return {};
  const double share = std::max(largest->a_ms.value_or(0) / std::max(total_ms(a.api_calls), 1e-9),
                                largest->b_ms.value_or(0) / std::max(total_ms(b.api_calls), 1e-9));
  if (share < 0.2) return {};
  return Finding{
      "startup-cost",
      severity::info,
      fmt::format("The top {} is CUDA's start-up, and is set aside.", largest->name),
      fmt::format("Starting took {} of it in A and {} in B.", format_ms(largest->a_ms.value_or(0)),
                  format_ms(largest->b_ms.value_or(0))),
      "It is paid once, whatever the amount of work. Time the program after a warm-up.",
      share};
}

MaybeFinding kernel_changed(const Record& /*a*/, const Record& /*b*/,
                            const Comparison& comparison) {
  for (const Change& change : comparison.kernels) {
    if (!change.replaced || !(change.a_ms > 0.0 && change.b_ms > 0.0)) continue;
    const double ratio = *change.b_ms / *change.a_ms;
    const double share = std::abs(*change.b_ms - *change.a_ms) /
                         *std::max(comparison.totals.at(0).a_ms, comparison.totals.at(0).b_ms);
    if (std::max(ratio, 1 / ratio) < 1.2 || share < 0.01) continue;
    const std::string job = contains(change.name, "sgemm") && contains(*change.b_name, "sgemm")
                                ? "SGEMM"
                                : kernel_family(change.name).value_or("matrix");
    return Finding{"kernel-changed",
                   ratio > 1 ? severity::warning : severity::info,
                   fmt::format("The {} kernel changed, and is {:.1f} times {}.", job,
                               std::max(ratio, 1 / ratio), ratio > 1 ? "slower" : "faster"),
                   fmt::format("{} took {} in {} calls, and {} takes {} in {}.",
                               short_name(change.name).substr(0, 120), format_ms(change.a_ms),
                               format_count(change.a_calls.value_or(0)),
                               short_name(*change.b_name).substr(0, 120), format_ms(change.b_ms),
                               format_count(change.b_calls.value_or(0))),
                   ratio > 1
                       ? "The library chose another algorithm. Let it search, and pad sizes to "
                         "multiples of 8; `headroom probe --gemm MxNxK` finds the best for a shape."
                       : "That part of B gained, whatever the rest did.",
                   share};
  }
  return {};
}

MaybeFinding reformats_grew(const Record& /*a*/, const Record& b, const Comparison& comparison) {
  const auto* found = find_in(comparison.layers, "all reformatting", &Change::name);
  if (found == nullptr || total_ms(b.layers) <= 0) return {};
  const double share = (found->b_ms.value_or(0) - found->a_ms.value_or(0)) / total_ms(b.layers);
  if (share < 0.05) return {};
  return Finding{"reformat-overhead",
                 severity::warning,
                 "B spends more on changing tensors' layout or type.",
                 fmt::format("Those layers take {} in A and {} in B.",
                             format_ms(found->a_ms.value_or(0)), format_ms(found->b_ms)),
                 "Likely layers that were fused no longer are. Keep neighbours in one precision, "
                 "and quantize residual paths too.",
                 share};
}

MaybeFinding slower_after_pauses(const Record& a, const Record& b, const Comparison& comparison) {
  const auto pauses = [](const Record& record) {
    return (record.timing && record.timing->rate_hz) ||
           (record.request && record.request->idle_ms > 0.0);
  };
  if (pauses(a) || !pauses(b) || comparison.verdict != "slower") return {};
  return Finding{
      "idle-clock-ramp",
      severity::warning,
      "B pauses between inferences, so its clocks likely fall.",
      fmt::format("One takes {} after a pause, and {} back to back.", format_ms(comparison.b_ms),
                  format_ms(comparison.a_ms)),
      "Pin the clocks, with sudo jetson_clocks on a Jetson, and measure again: that settles it.",
      1 - 1 / comparison.ratio.value()};
}

// Returns the options of one command that the other lacks, apart from those that name files.
Texts options_only_in(const Record& own, const Record& other) {
  const Texts theirs = words(other.request->command.value_or(""));
  return filtered(words(own.request->command.value_or("")), [&](const std::string& word) {
    return word.starts_with("--") && !contains(theirs, word) && !word.starts_with("--export") &&
           !word.starts_with("--save") && !word.starts_with("--timingCache");
  });
}

MaybeFinding options_differ(const Record& a, const Record& b, const Comparison& comparison) {
  if (!a.request || !b.request || !a.request->command || !b.request->command ||
      (comparison.verdict != "slower" && comparison.verdict != "faster"))
    return {};
  const Texts added = options_only_in(b, a);
  const Texts removed = options_only_in(a, b);
  if (added.empty() && removed.empty()) return {};
  const std::string evidence = fmt::format("Only A has {}, and only B has {}.",
                                           removed.empty() ? "nothing" : join(removed, " "),
                                           added.empty() ? "nothing" : join(added, " "));
  if (comparison.verdict == "slower" && contains(b.request->precisions, "int8") &&
      !contains(b.request->precisions, "fp16") && contains(a.request->precisions, "fp16")) {
    return Finding{"wrong-precision",
                   severity::warning,
                   "B has --int8 without --fp16, so its layers with no INT8 kernel run in FP32.",
                   evidence,
                   "Build B with both flags.",
                   1 - 1 / comparison.ratio.value()};
  }
  return Finding{"option-differs", severity::info, "The two were run with different options.",
                 evidence,
                 "If there are several, change one at a time to find the one that counts."};
}

MaybeFinding build_differs(const Record& a, const Record& b, const Comparison& comparison) {
  if (!a.runtime || !b.runtime || a.runtime->name != b.runtime->name ||
      a.runtime->version.empty() || b.runtime->version.empty() ||
      a.runtime->version == b.runtime->version ||
      (comparison.verdict != "slower" && comparison.verdict != "faster"))
    return {};
  return Finding{"build-differs", severity::info,
                 fmt::format("The two ran on different builds of {}.", a.runtime->name),
                 fmt::format("A has {}, and B {}.", a.runtime->version, b.runtime->version),
                 "If nothing else differs, the cause is among the changes between those two."};
}

}  // namespace

std::vector<ComparisonRule> comparison_rules() {
  return {launches_slowed,   kernel_changed, reformats_grew, slower_after_pauses,
          startup_set_aside, options_differ, build_differs};
}

}  // namespace headroom
