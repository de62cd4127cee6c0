#include "analysis/explain/rules.h"

namespace headroom {
namespace {

constexpr size_t named_layers = 5;

enum class Harm { none, some, broken };

// docs/internals/fidelity.md states the bounds in these functions.

Harm harm_above(Number value, double some, double broken) {
  return value > broken ? Harm::broken : value > some ? Harm::some : Harm::none;
}

// One changed answer may be chance, so it takes two, or three among many.
Harm harm_to_answers(const Fidelity& fidelity) {
  const int64_t clear = fidelity.clear_count.value_or(0);
  const int64_t changed = fidelity.changed_count.value_or(0);
  if ((changed >= 3 && 10 * changed > clear) || (changed >= 2 && 2 * changed > clear))
    return Harm::broken;
  const Harm to_places =
      clear >= 5 && fidelity.overlap ? harm_above(1 - *fidelity.overlap, 0.08, 0.15) : Harm::none;
  // Answers that were near a tie count too where there are enough real ones.
  const bool is_judged = fidelity.answer_count >= 20 && fidelity.top1_change;
  if (is_judged && !fidelity.answer_kind && fidelity.agreement < 0.5) return Harm::broken;
  const bool strays = 20 * changed > clear || (is_judged && fidelity.agreement < 0.95);
  const Harm to_embeddings = harm_above(1 - fidelity.embedding_cosine.value_or(1), 0.02, 0.1);
  return std::max({to_places, to_embeddings, strays ? Harm::some : Harm::none});
}

Harm harm_to_score(const Fidelity& fidelity) {
  const bool is_of_shares = fidelity.quality_unit == fraction_unit;
  const Number loss = fidelity.quality_loss;
  if (fidelity.top1_change_ci)
    return (*fidelity.top1_change_ci)[1] < 0 ? harm_above(loss, 0, 0.1) : Harm::none;
  // An error rate is often near 0, where its share of change says nothing, so points count.
  if (fidelity.error_change) {
    if (!fidelity.error_change_ci) return harm_above(fidelity.error_change, 0.05, 0.25);
    return (*fidelity.error_change_ci)[0] > 0 ? harm_above(fidelity.error_change, 0.005, 0.1)
                                              : Harm::none;
  }
  // A score near 0 changes by a large share with one lucky object.
  if (is_of_shares && std::abs(fidelity.quality_change.value_or(0)) <= 0.005) return Harm::none;
  const bool has_few = fidelity.quality_count.value_or(20) < 20;
  return harm_above(loss, 0.03, has_few ? 0.25 : 0.1);
}

Harm harm_to_tensors(const Fidelity& fidelity, bool is_lowered) {
  if (fidelity.spectral_distance_db) return harm_above(fidelity.spectral_distance_db, 3, 6);
  // Older Records have no parts, and do not allow for a model that sorts its outputs, so a score
  // without paired answers is their only sound evidence.
  if (!fidelity.constant) {
    if (fidelity.quality_key && !fidelity.answer_count) return Harm::none;
    if (fidelity.cosine.value_or(1) < 0.9) return Harm::broken;
    return harm_above(fidelity.relative_error, is_lowered ? 0.15 : 0.02, 0.5);
  }
  // Most of an output is of the background or of unlikely classes, so answers are better evidence.
  const bool has_answers =
      (fidelity.overlap || fidelity.embedding_cosine || fidelity.answer_kind == "classes" ||
       fidelity.answer_kind == "spans" || fidelity.answer_kind == "words") &&
      fidelity.clear_count >= 20;
  if (is_lowered && has_answers) return harm_above(fidelity.part_error, 0.5, 0.9);
  const Number whole = std::min(fidelity.relative_error, fidelity.part_error);
  return is_lowered ? std::max(harm_above(fidelity.part_error, 0.25, 0.5),
                               whole > 0.15 ? Harm::some : Harm::none)
                    : std::max(harm_above(fidelity.part_error, 0.1, 0.2),
                               whole > 0.02 ? Harm::some : Harm::none);
}

Harm harm_of(const Fidelity& fidelity, bool is_lowered) {
  if (fidelity.mismatch || fidelity.non_finite_count > 0 || fidelity.constant == true)
    return Harm::broken;
  return std::max(
      {harm_to_answers(fidelity), harm_to_score(fidelity), harm_to_tensors(fidelity, is_lowered)});
}

std::string fidelity_text(const Fidelity& fidelity) {
  if (fidelity.mismatch) return fmt::format("They cannot be compared: {}.", *fidelity.mismatch);
  Texts parts;
  if (fidelity.non_finite_count > 0)
    parts.push_back(format_count(*fidelity.non_finite_count) + " values are NaN or infinite");
  if (fidelity.constant == true) parts.emplace_back("an output is the same for every input");
  if (fidelity.clear_count > 0)
    parts.push_back(fmt::format("{} of {} clear answers ({}) change",
                                fidelity.changed_count.value_or(0), *fidelity.clear_count,
                                fidelity.answer_kind.value_or(unknown_text)));
  if (fidelity.overlap)
    parts.push_back(fmt::format("objects overlap the original's by {:.2f}", *fidelity.overlap));
  if (fidelity.embedding_cosine)
    parts.push_back(
        fmt::format("the embeddings' mean cosine is {:.4f}", *fidelity.embedding_cosine));
  if (fidelity.spectral_distance_db)
    parts.push_back(fmt::format("the spectra lie {:.1f} dB apart", *fidelity.spectral_distance_db));
  if (fidelity.cosine)
    parts.push_back(fmt::format("cosine similarity is {:.4f}", *fidelity.cosine));
  if (fidelity.relative_error)
    parts.push_back("the relative error " + format_percent(fidelity.relative_error));
  const auto worst = std::ranges::max_element(fidelity.outputs, {}, &OutputError::part_error);
  if (worst != fidelity.outputs.end() && worst->part_error > 0.1)
    parts.push_back(fmt::format("the error in '{}'{} is {} of its spread", worst->name,
                                worst->part ? " (" + *worst->part + ")" : "",
                                format_percent(worst->part_error)));
  std::string text =
      fmt::format("On {}, {}.", fidelity.samples.value_or("its inputs"), join(parts));
  if (fidelity.answer_count && fidelity.agreeing_count)
    text += fmt::format(" {} of {} answers are the same.", *fidelity.agreeing_count,
                        *fidelity.answer_count);
  if (fidelity.quality_key && fidelity.quality_change)
    text += fmt::format(
        " The score {} changes by {:+.3f}{}.", *fidelity.quality_key, *fidelity.quality_change,
        fidelity.quality_loss > 0 ? ", a loss of " + format_percent(fidelity.quality_loss) : "");
  return text;
}

MaybeFinding fidelity_unchecked(const Record& record) {
  if (!record.fidelity || !record.fidelity->unknown_reason) return {};
  return Finding{
      "fidelity-unchecked", severity::warning,
      "The optimized model's outputs were not compared with the original's.",
      fmt::format("The cause: {}.", *record.fidelity->unknown_reason),
      "Do not ship it before `headroom run` has checked it, on a machine that runs both."};
}

MaybeFinding random_calibration(const Record& record) {
  for (const OptimizationStep& step : record.optimization) {
    if (!step.calibration || !contains(*step.calibration, random_samples)) continue;
    return Finding{"random-calibration", severity::warning,
                   "The model was calibrated on random data, so it is only good for timing.",
                   fmt::format("{} had no real samples to find its ranges on.", title_of(step)),
                   "Name a dataset, or a folder of samples with --calibration."};
  }
  return {};
}

MaybeFinding parameter_not_honoured(const Record& record) {
  Texts lines;
  for (const OptimizationStep& step : record.optimization) {
    for (const std::string& line : step.unhonoured) lines.push_back(title_of(step) + ": " + line);
  }
  if (lines.empty()) return {};
  return Finding{"parameter-not-honoured", severity::warning,
                 "An optimizer could not do all that it was told.", join(lines, " "),
                 "The figures are of the model without these. docs/getting-started/kenning.md "
                 "names what replaces them."};
}

MaybeFinding optimized_slower(const Record& record) {
  if (record.optimization.empty() || record.sides.size() != 2) return {};
  const Side& before = record.sides[0];
  const Side& after = record.sides[1];
  if (!(before.p50_ms > 0.0) || !(after.p50_ms > 1.5 * *before.p50_ms)) return {};
  return Finding{"optimized-slower",
                 severity::warning,
                 fmt::format("The optimized model takes {:.1f} times as long as the original.",
                             *after.p50_ms / *before.p50_ms),
                 fmt::format("It takes {} ({}), and the original {} ({}).", format_ms(after.p50_ms),
                             after.setup.value_or(unknown_text), format_ms(before.p50_ms),
                             before.setup.value_or(unknown_text)),
                 "`headroom tune` finds the runtime and precision that suit this device.",
                 1 - *before.p50_ms / *after.p50_ms};
}

MaybeFinding compile_failed(const Record& record) {
  const Json::json_pointer key("/compile_failure");
  if (!record.runtime || !record.runtime->settings.contains(key)) return {};
  const Json& reason = record.runtime->settings.at(key);
  return Finding{"compile-failed", severity::warning,
                 "A part of the model ran in eager PyTorch, which is slower than compiled code.",
                 reason.is_string() ? reason.get<std::string>() : dump_json(reason),
                 "Compiling needs Triton, a C compiler and Python's headers. To run without it, "
                 "set runtime.compile=false."};
}

MaybeFinding runtime_untried(const Record& record) {
  if (!record.runtime || !record.runtime->caveat) return {};
  return Finding{"runtime-untried", severity::warning, *record.runtime->caveat,
                 "docs/support.md says what each runtime has run on.",
                 "Check one result against the maker's own tool."};
}

}  // namespace

MaybeFinding optimization_damage(const Record& record) {
  if (!record.fidelity) return {};
  const bool is_lowered = any_of(record.optimization, [](const OptimizationStep& step) {
    return step.precision.value_or("float32") != "float32";
  });
  const Harm harm = harm_of(*record.fidelity, is_lowered);
  if (harm == Harm::none) return {};
  std::string evidence = fidelity_text(*record.fidelity);
  const auto* first = find_where(record.optimization, [&](const OptimizationStep& step) {
    return step.fidelity && harm_of(*step.fidelity, is_lowered) >= harm;
  });
  if (record.optimization.size() > 1 && first != nullptr)
    evidence += fmt::format(" It begins with {}.", title_of(*first));
  Texts layers;
  for (const OptimizationStep& step : record.optimization) {
    if (first != nullptr && step.graph != first->graph) continue;
    // keep_precision takes a layer by this name.
    const std::string prefix = step.graph == "main" ? "" : step.graph + ":";
    for (const LayerError& layer : step.worst_layers) {
      if (layers.size() < named_layers)
        layers.push_back(
            fmt::format("{} ({}, {:.0f} dB)", prefix + layer.name, layer.type, layer.snr_db));
    }
  }
  if (!layers.empty()) evidence += fmt::format(" The layers that suffer most: {}.", join(layers));
  return Finding{"optimization-damage", harm == Harm::broken ? severity::error : severity::warning,
                 harm == Harm::broken ? "The optimized model does not give the original's outputs."
                                      : "The optimized model's outputs stray from the original's.",
                 evidence,
                 is_lowered
                     ? "Leave the worst layers as they are with the optimizer's keep_worst or "
                       "keep_precision, or calibrate on more of your own data."
                     : "No precision was lowered, so a converter has likely mistranslated an "
                       "operator. Try another runtime."};
}

bool is_damaged(const Record& record) {
  const MaybeFinding damage = optimization_damage(record);
  return damage && damage->severity == severity::error;
}

std::vector<Rule> optimization_rules() {
  return {optimization_damage, fidelity_unchecked, random_calibration, parameter_not_honoured,
          optimized_slower,    runtime_untried,    compile_failed};
}

}  // namespace headroom
