#include "hardware/probe/ladder.h"

#include <cmath>

#include "base/text.h"
#include "hardware/platform/peaks.h"
#include "record/units.h"

namespace headroom {
namespace {

bool headline_counts(const PlatformInfo& platform, const std::string& precision) {
  const std::string counts = lower(platform.advertised_counts.value_or(""));
  return platform.advertised_tops && contains(counts, split(precision, '_')[0]) &&
         contains(counts, "sparse") == precision.ends_with("_sparse");
}

std::string describe_layout(const std::string& layout) {
  return layout == "TN" ? "B stored as N by K (TN)" : "B stored as K by N (NN)";
}

std::string why_peak_differs(const PlatformInfo& fastest, const GpuTarget& target,
                             const std::string& precision, double advertised, double clock_mhz) {
  Texts reasons;
  const double gpu_alone = fastest.peak_tops.value().at(precision);
  if (advertised > 1.03 * gpu_alone) {
    reasons.push_back(fmt::format("{} TOPS of the advertised figure are not the GPU's",
                                  format_number(advertised - gpu_alone)));
  }
  if (target.gpu.sm_count != fastest.sm_count) {
    reasons.push_back(
        fmt::format("{} of {} SMs are on", target.gpu.sm_count, fastest.sm_count.value()));
  }
  const double assumed = precision == "fp32"
                             ? fastest.gpu_clock_mhz.value()
                             : fastest.tensor_clock_mhz.value_or(fastest.gpu_clock_mhz.value());
  if (std::abs(clock_mhz / assumed - 1) > 0.01) {
    const Text mode = target.platform ? target.platform->mode : Text();
    reasons.push_back(
        fmt::format("the clock is {:.0f} MHz{}, and the advertised figure assumes {:.0f}",
                    clock_mhz, mode ? " in " + *mode : "", assumed));
  }
  return reasons.empty() ? "the GPU is at its full clock" : join(reasons, "; ");
}

}  // namespace

void add_theoretical_rungs(const GpuTarget& target, Number peak_tops, double clock_mhz,
                           bool clock_is_measured, Ladder& ladder) {
  const PlatformInfo fastest =
      target.definition != nullptr ? with_peaks(*target.definition) : PlatformInfo();
  if (!peak_tops || !fastest.peak_tops) {
    ladder.rungs.push_back({"peak", {}, "", "no platform file gives this GPU's peak for it"});
    return;
  }
  Rung advertised{"advertised", fastest.peak_tops->at(ladder.name),
                  "the GPU alone, in its fastest mode"};
  if (headline_counts(fastest, ladder.name)) {
    advertised = {"advertised", fastest.advertised_tops, fastest.advertised_counts.value()};
  } else if (fastest.advertised_tops && fastest.advertised_counts) {
    advertised.detail += fmt::format(". The headline {} TOPS are {}", *fastest.advertised_tops,
                                     *fastest.advertised_counts);
  }
  ladder.rungs.push_back(advertised);
  ladder.rungs.push_back(
      {"peak", peak_tops,
       fmt::format("{} SMs at {} {:.0f} MHz", target.gpu.sm_count,
                   clock_is_measured ? "a measured" : "a nominal", clock_mhz),
       why_peak_differs(fastest, target, ladder.name, *advertised.tops, clock_mhz), clock_mhz});
}

void explain_loop(const GpuTarget& target, double clock_mhz, Ladder& ladder) {
  Rung& loop = ladder.rungs.back();
  const Number peak = ladder.rungs[ladder.rungs.size() - 2].tops;
  if (!loop.tops) return;
  Texts reasons;
  const double clock_share = loop.clock_mhz.value() / clock_mhz;
  if (clock_share < 0.99)
    reasons.push_back(fmt::format("under this load the clock fell to {:.0f} MHz", *loop.clock_mhz));
  if (peak)
    reasons.push_back(fmt::format("the units were busy in {:.0f}% of the cycles",
                                  100 * *loop.tops / (*peak * clock_share)));
  // Blackwell's data-centre GPUs and Thor have a newer kind of tensor-core instruction.
  const double capability = parse_number(target.gpu.compute_capability).value();
  if (capability >= 10 && capability < 12 && ladder.name != "fp32") {
    reasons.emplace_back("this is a lower bound, since this GPU's peak needs tcgen05 instructions");
  }
  if (ladder.name.starts_with("fp16") && peak &&
      target.definition->ops_per_sm_clock.contains("fp16_fp32_accumulate")) {
    reasons.emplace_back("it adds up in FP32, which this GPU does at half rate");
  }
  if (!reasons.empty()) loop.reason = join(reasons, "; ");
  for (Rung& older : ladder.asides) {
    if (older.tops)
      older.reason =
          "the older instruction, which is Orin's, cannot keep this GPU's tensor cores busy";
  }
}

void add_library_rungs(const LibraryResults& results, Ladder& ladder) {
  const GemmResult& best = results.best;
  const GemmResult& square = results.square.value();
  const Number loop = ladder.rungs.back().tops;
  const char* traffic = ladder.name.ends_with("_sparse")
                            ? "a real product must bring its operands from memory, and sparsity "
                              "halves the arithmetic but not the traffic for B and the result"
                            : "a real product must bring its operands from memory and store its "
                              "result, which takes time and power";
  ladder.rungs.push_back(
      {"library", best.tops,
       fmt::format("{}, {}, {} out; {}", to_string(best.shape), describe_layout(best.layout),
                   best.output_type, best.algorithm),
       loop && best.tops > *loop ? "the library uses the GPU better than the loop does" : traffic});

  Texts reasons;
  if (square.default_tops < 0.97 * square.tops) {
    reasons.push_back(
        fmt::format("the default algorithm gets {:.0f}% of the best of {} at this shape",
                    100 * square.default_tops / square.tops, square.algorithms_tried));
  }
  if (square.tops < 0.97 * best.tops)
    reasons.push_back(
        fmt::format("this shape gets {:.0f}% of the best shape", 100 * square.tops / best.tops));
  ladder.rungs.push_back(
      {"default", square.default_tops,
       fmt::format("{}, {}, with no search", to_string(square.shape),
                   describe_layout(square.layout)),
       reasons.empty() ? "the default is about as good as any" : join(reasons, "; ")});

  if (const auto& other = results.other_layout) {
    ladder.asides.push_back(
        {"other_layout", other->default_tops,
         fmt::format("{}, with no search", describe_layout(other->layout)),
         fmt::format(
             "it takes {:.2f} times as long as the default call; a search brings it to {} TOPS",
             square.default_tops / other->default_tops, format_number(other->tops))});
  } else {
    ladder.asides.push_back(
        {"other_layout", {}, describe_layout("NN"), results.other_layout_failure});
  }
}

}  // namespace headroom
