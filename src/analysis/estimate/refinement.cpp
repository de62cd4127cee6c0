#include "analysis/estimate/refinement.h"

#include "analysis/explain/rules.h"
#include "base/document.h"
#include "base/json_fields.h"
#include "base/resource/cache.h"
#include "base/resource/digest.h"
#include "hardware/probe/ceiling.h"

namespace headroom {

HEADROOM_JSON_FIELDS(Refinement, peak_share, bandwidth_share, run_ratios)

namespace {

fs::path refinement_file(const std::string& platform) {
  return cache_folder() / "ceilings" / (short_hash("predictions for " + platform) + ".json");
}

// Further off than this, something was wrong with the measurement or the count.
bool is_credible(double ratio) { return ratio > 0.4 && ratio < 2.5; }

void add_probe(const Probe& probe, const PlatformInfo& platform, Refinement& refinement) {
  const Ceiling ceiling = ceiling_of(probe, true);
  const Peaks& peaks = platform.peak_tops.value();
  const auto adopt = [](double share, Number& known) {
    if (is_credible(share)) known = share;
  };
  if (ceiling.tops.contains("fp16") && peaks.contains("fp16"))
    adopt(ceiling.tops.at("fp16") / peaks.at("fp16"), refinement.peak_share);
  adopt(ceiling.bandwidth_gb_per_s.value_or(0) / platform.bandwidth_gb_per_s.value(),
        refinement.bandwidth_share);
}

void add_run(const Record& record, Refinement& refinement) {
  const auto& prediction = record.prediction;
  if (!prediction || !prediction->expected_ms || !record.work || record.work->counted_share < 1 ||
      !record.model || !record.runtime || !contains(record.runtime->name, "TensorRT") ||
      record.timing.value().scope != "compute" || record.timing->rate_hz)
    return;
  const double ratio = prediction->measured_ms / *prediction->expected_ms;
  // A model that is measured again replaces its earlier ratio.
  const std::string name =
      fmt::format("{} in {}", record.work->multiply_adds, record.runtime->precision.value_or(""));
  if (is_credible(ratio)) refinement.run_ratios[name] = ratio;
}

}  // namespace

void refine_predictions(const Record& record) {
  const auto casts_doubt = [](const Finding& finding) {
    return finding.severity != severity::info && finding.id != "power-mode-limited";
  };
  if (record.partial || !record.platform || !can_predict(*record.platform) ||
      any_of(record.findings, casts_doubt))
    return;
  Refinement refinement = recall_refinement(record.platform->name);
  const Json before = refinement;
  if (record.probe) add_probe(*record.probe, *record.platform, refinement);
  if (record.kind == "benchmark") add_run(record, refinement);
  if (Json(refinement) == before) return;
  try {
    write_atomically(refinement_file(record.platform->name), dump_json(refinement));
  } catch (const Error&) {
    return;  // The measurement stands without it.
  }
}

Refinement recall_refinement(const std::string& platform) {
  try {
    const auto refinement = load_json(refinement_file(platform)).get<Refinement>();
    const auto is_sound = [](const auto& run) { return is_credible(run.second); };
    return all_of(refinement.run_ratios, is_sound) ? refinement : Refinement();
  } catch (const std::exception&) {
    return {};  // Nothing was measured, or the file is damaged and the next one will replace it.
  }
}

}  // namespace headroom
