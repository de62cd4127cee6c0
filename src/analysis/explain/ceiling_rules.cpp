// How a result stands to what the device can do, and which limit binds.
#include "analysis/explain/activity_kinds.h"
#include "analysis/explain/rules.h"
#include "record/activities.h"
#include "record/peak_share.h"

namespace headroom {
namespace {

std::string describe_platform(const PlatformInfo& platform) {
  return platform.display_name + (platform.mode ? " in " + *platform.mode : "");
}

MaybeFinding above_peak(const Record& record) {
  const char* advice =
      "Check the platform, the power mode and the precision. One of them is not what ran, or the "
      "timing does not wait for the GPU.";
  if (const auto& line = record.roofline; line && line->headroom && *line->headroom < 0.95) {
    return Finding{
        "above-peak",
        severity::warning,
        "The model is faster than this device's ceiling allows.",
        fmt::format("It took {}, and the least in {} is {}.", format_ms(line->measured_ms),
                    line->precision, format_ms(line->least_ms)),
        advice,
        1};
  }
  if (!record.platform || !record.platform->peak_tops || record.platform->peak_tops->empty())
    return {};
  double highest = 0;
  for (const auto& [precision, tops] : *record.platform->peak_tops)
    highest = std::max(highest, tops);
  for (const ProfiledGemm& result : record.gemms) {
    const Number own = peak_for(result, record);
    // Desktop cards boost a little past their rated clock.
    if (result.tops <= 1.1 * own.value_or(highest)) continue;
    return Finding{"above-peak",
                   severity::warning,
                   fmt::format("{} TOPS is above {} of {}.", format_number(result.tops),
                               own ? "the " + peak_name(result) + " peak" : "every listed peak",
                               describe_platform(*record.platform)),
                   fmt::format("That is {} TOPS. The kernel is {}.",
                               format_number(own.value_or(highest)), result.name),
                   own ? advice
                       : "Its operations are narrower than any that the peaks count, so it says "
                         "nothing about them.",
                   1};
  }
  return {};
}

MaybeFinding share_of_peak(const Record& record) {
  if (record.gemms.empty()) return {};
  const ProfiledGemm& best = *std::ranges::max_element(record.gemms, {}, &ProfiledGemm::tops);
  const Number peak = peak_for(best, record);
  if (!peak || best.tops > 1.1 * *peak) return {};
  const double share = best.tops / *peak;
  const bool is_near = share >= (best.sparse ? 0.55 : 0.7);
  return Finding{
      is_near ? "near-peak" : "below-peak", severity::info,
      fmt::format("{} TOPS is {:.0f}% of the {} peak, {} what is achievable.",
                  format_number(best.tops), 100 * share, peak_name(best),
                  is_near ? "near" : "below"),
      fmt::format("The peak of {} is {} TOPS. Tuned {} kernels reach {}% of theirs.",
                  describe_platform(*record.platform), format_number(peak),
                  best.sparse ? "sparse" : "dense", best.sparse ? "60 to 70" : "70 to 90"),
      is_near ? "Little is left to gain from another kernel. Plan with this figure, and not with "
                "the advertised one."
              : "Try larger sizes and more kernels, with the clocks pinned. `headroom probe "
                "compute` shows what this device reaches."};
}

MaybeFinding memory_bound(const Record& record) {
  const auto finding = [](bool sure, const std::string& evidence, const std::string& advice,
                          Number share) {
    return Finding{"memory-bound",
                   severity::info,
                   sure ? "The memory's bandwidth sets the pace."
                        : "The memory's bandwidth likely sets the pace.",
                   evidence,
                   advice,
                   share};
  };
  if (const auto& line = record.roofline;
      line && line->limit == "memory" && line->headroom && *line->headroom < 2.5) {
    return finding(true,
                   fmt::format("Reading the weights and the input takes at least {} of the {}; "
                               "computing would take {}.",
                               format_ms(line->memory_ms), format_ms(line->measured_ms),
                               format_ms(line->compute_ms)),
                   "More TOPS will not help. Use narrower weights, or a larger batch.",
                   std::min(1.0, 1 / *line->headroom));
  }
  for (const LlmResult& result : record.llm) {
    const Number share = bandwidth_share(result, record);
    // Above the bandwidth it is a mixture of experts, which reads only some of its weights.
    if (record.language_model || !share || *share < 0.5 || *share > 1) continue;
    return finding(
        true,
        fmt::format("Each token reads all {} of {}, so {} tokens/s use {:.0f}% of it.",
                    format_bytes(result.size_bytes), result.model,
                    format_number(result.tokens_per_s), 100 * *share),
        "More TOPS will not help. Use a smaller quantization, or serve several requests at once.",
        share);
  }
  if (const auto& log = record.tegrastats; log && log->memory_load_percent >= 70.0)
    return finding(true,
                   fmt::format("The memory controller is {:.0f}% busy while the GPU works.",
                               *log->memory_load_percent),
                   "Use a narrower precision, and fuse layers.", *log->memory_load_percent / 100);
  const double all_ms = total_ms(record.kernels);
  const double moving_ms = time_in(record.kernels, is_elementwise);
  if (all_ms <= 0 || moving_ms < 0.5 * all_ms) return {};
  return finding(
      false,
      fmt::format("{} of the kernels' time is in those that do little with each element.",
                  format_percent(moving_ms / all_ms)),
      "Fuse them with a compiler, or use a narrower type. Nsight Compute's memory throughput would "
      "settle it.",
      moving_ms / all_ms);
}

}  // namespace

std::vector<Rule> ceiling_rules() { return {above_peak, memory_bound, share_of_peak}; }

}  // namespace headroom
