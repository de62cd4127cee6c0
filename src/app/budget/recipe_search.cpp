#include "app/budget/recipe_search.h"

#include <cmath>
#include <ranges>

#include "analysis/explain/findings.h"
#include "app/budget/layer_ranking.h"
#include "base/stats/descriptive.h"
#include "record/quality.h"
#include "record/units.h"

namespace headroom {
namespace {

// A lower precision must save at least this share of the time, which noise alone would not.
constexpr double least_saving = 0.03;
// One brief timing can be off by this factor.
constexpr double brief_doubt = 1.25;
constexpr size_t most_finalists = 3;
constexpr int rounds = 3;
// Each rung of kept layers halves the noise. Then the last step is bisected.
constexpr int most_halvings = 6;
constexpr int most_bisections = 3;

Texts hashes_of(const Record& record) {
  return collect(record.optimization, &OptimizationStep::sha256);
}

// Says how many samples would make the interval too narrow to reach from the drop to the budget.
Count samples_to_tell(const QualityBudget& budget) {
  if (!budget.drop || !budget.drop_ci || !budget.final_count || budget.max_drop == 0) return {};
  const auto [low, high] = *budget.drop_ci;
  if (high <= budget.max_drop || low > budget.max_drop) return {};
  // A gain is luck, and a drop right at the budget could never be told from it.
  const double gap =
      std::max(std::abs(budget.max_drop - std::max(*budget.drop, 0.0)), budget.max_drop / 4);
  const double count =
      static_cast<double>(*budget.final_count) * std::pow((high - low) / 2 / gap, 2);
  const double unit = std::pow(10, std::max(0.0, std::floor(std::log10(count)) - 1));
  return std::max(static_cast<int64_t>(std::ceil(count / unit) * unit), *budget.final_count + 1);
}

Count samples_in(const Record& score) {
  return score.quality ? score.quality->count : score.outputs ? score.outputs->count : Count();
}

}  // namespace

Parameters& recipe_of(Scenario& scenario) {
  for (Block& optimizer : std::views::reverse(scenario.optimizers)) {
    if (optimizer.parameters.find_if_declared<std::string>("precision"))
      return optimizer.parameters;
  }
  return scenario.optimizers.back().parameters;
}

Variant on_final_samples(Variant variant) {
  variant.name += ", on the final samples";
  variant.family = variant.line = variant.name;
  variant.scenario.dataset.value().parameters.set("split_part", "final");
  return variant;
}

// Full timings displace the brief one, which is always the first.
double RecipeSearch::Trial::latency_ms(const Goal& goal) const {
  std::vector<double> all;
  for (const Record& timed : timings)
    all.push_back(latency_below(goal.key, timed).value_or(INFINITY));
  if (all.size() > 1) all.erase(all.begin());
  return all.empty() ? INFINITY : median(all);
}

RecipeSearch::RecipeSearch(std::vector<Variant> floats, std::vector<Variant> quantized, Goal goal,
                           double max_drop, Bench& bench, Progress& progress)
    : floats_(std::move(floats)),
      quantized_(std::move(quantized)),
      goal_(std::move(goal)),
      bench_(bench),
      progress_(progress) {
  budget_.max_drop = max_drop;
}

RecipeSearch::Trial& RecipeSearch::measure(Variant variant) {
  variant.family = variant.line = variant.name;
  // A float model is the result if nothing else is found. No time budget cuts a round this early.
  const bool is_float = contains(floats_, variant.name, &Variant::name);
  Attempt attempt = is_float ? bench_.measure(variant, -1, 0) : bench_.screen(variant, 0);
  // A parameter that does not apply to this model gives the same one again.
  for (Trial& earlier : trials_) {
    if (attempt.record && !earlier.timings.empty() && !attempt.record->optimization.empty() &&
        hashes_of(earlier.timings[0]) == hashes_of(*attempt.record))
      return earlier;
  }
  Trial& trial = trials_.emplace_back(Trial{std::move(variant)});
  if (attempt.record) {
    trial.timings = {std::move(*attempt.record)};
    attempt = bench_.score(trial.variant);
  }
  trial.score = std::move(attempt.record);
  if (!trial.score) std::tie(trial.status, trial.reason) = std::pair("failed", attempt.failure);
  if (trial.score) judge(trial);
  return trial;
}

void RecipeSearch::judge(Trial& trial) {
  const Fidelity fidelity = trial.score->fidelity.value_or(Fidelity());
  if (!fidelity.drop) {
    trial.status = "failed";
    trial.reason = fidelity.mismatch.value_or(fidelity.unknown_reason.value_or(
        "the model has neither a score nor answers to compare on these samples"));
  } else if (*fidelity.drop > budget_.max_drop) {
    trial.status = "missed";
    trial.reason = fmt::format("it loses {}", format_percent(fidelity.drop));
  } else if (const Text errors = why_invalid({.findings = find_all(*trial.score)})) {
    std::tie(trial.status, trial.reason) = std::pair("missed", *errors);
  }
}

// The best of many candidates is partly the luckiest, so one is taken only a standard error inside
// the budget. With few samples, that margin is half of the budget.
bool RecipeSearch::is_accepted(const Trial& trial) const {
  if (!trial.status.empty()) return false;
  const Interval& interval = trial.score->fidelity->drop_ci;
  const double error = interval ? ((*interval)[1] - (*interval)[0]) / 4 : INFINITY;
  return *trial.drop() <= budget_.max_drop - std::min(error, budget_.max_drop / 2);
}

bool RecipeSearch::can_lead(const Trial& trial) const {
  return trial.latency_ms(goal_) < brief_doubt * baseline_->latency_ms(goal_);
}

RecipeSearch::Trial& RecipeSearch::try_recipe(const Trial& from, const std::string& label,
                                              const Json& changes, const Texts& kept) {
  Variant variant = from.variant;
  variant.name += ", " + label;
  Parameters& recipe = recipe_of(variant.scenario);
  for (const auto& [name, value] : changes.items()) recipe.set(name, value);
  Texts all_kept = recipe.get<Texts>("keep_precision");
  append(all_kept, kept);
  recipe.set("keep_precision", all_kept);
  return measure(std::move(variant));
}

std::optional<Record> RecipeSearch::profile(const Variant& variant) {
  if (!baseline_profile_) baseline_profile_ = bench_.time_nodes(baseline_->variant).record;
  return baseline_profile_ ? bench_.time_nodes(variant).record : std::nullopt;
}

RecipeSearch::Trial& RecipeSearch::without_slow_layers(Trial& usual) {
  const auto quantized = profile(usual.variant);
  const Texts slow = quantized ? slower_layers(*baseline_profile_, *quantized) : Texts();
  if (slow.empty()) return usual;
  Trial& other = try_recipe(usual, fmt::format("{} slow layer(s) in float", slow.size()), {}, slow);
  return other.score && other.latency_ms(goal_) < usual.latency_ms(goal_) ? other : usual;
}

// These recipes all take the same time, so the first that is accepted ends the search. The outputs'
// error tells the others apart better than a score on few samples does.
RecipeSearch::Trial& RecipeSearch::best_calibration(Trial& usual) {
  Scenario scenario = usual.variant.scenario;
  const Parameters& recipe = recipe_of(scenario);
  if (!recipe.declares("calibration_method") || recipe.get<std::string>("precision") != "int8" ||
      recipe.find_if_declared<std::string>("quantization") == "dynamic")
    return usual;
  const auto error_of = [](const Trial& trial) {
    return trial.drop() ? trial.score->fidelity->relative_error.value_or(INFINITY) : INFINITY;
  };
  const std::pair<const char*, Json> others[] = {
      {"minmax", {{"calibration_method", "minmax"}}},
      {"mse", {{"calibration_method", "mse"}}},
      {"entropy", {{"calibration_method", "entropy"}}},
      {"no smoothing", {{"smoothing", false}}},
      {"no bias correction", {{"bias_correction", false}}}};
  Trial* best = &usual;
  for (const auto& [label, changes] : others) {
    Trial& other =
        try_recipe(changes.contains("calibration_method") ? usual : *best, label, changes);
    if (is_accepted(other)) return other;
    if (error_of(other) < error_of(*best)) best = &other;
  }
  return *best;
}

void RecipeSearch::keep_fewest_layers(const Trial& from) {
  Variant ranking = from.variant;
  if (!recipe_of(ranking.scenario).declares("rank_layers")) return;
  recipe_of(ranking.scenario).set("rank_layers", true);
  ranking.family = ranking.line = ranking.name += ", ranking its layers";
  const auto ranked = profile(ranking);
  const auto layers =
      ranked ? rank_layers(*baseline_profile_, *ranked) : std::vector<RankedLayer>();
  const auto keep = [&](size_t count) -> const Trial& {
    return try_recipe(from, fmt::format("{} layer(s) kept", count), {},
                      collect(std::span(layers).first(count), &RankedLayer::name));
  };
  size_t too_few = 0;
  size_t enough = 0;
  for (int halving = 1; halving <= most_halvings && enough == 0; ++halving) {
    const size_t count = count_to_keep(layers, std::ldexp(1, -halving));
    if (count == too_few) continue;
    const Trial& trial = keep(count);
    if (!can_lead(trial)) return;
    (is_accepted(trial) ? enough : too_few) = count;
  }
  for (int step = 0; step < most_bisections && too_few + 1 < enough; ++step) {
    const size_t count = (too_few + enough) / 2;
    (is_accepted(keep(count)) ? enough : too_few) = count;
  }
}

void RecipeSearch::explore(const Variant& format) {
  Trial* trial = &measure(format);
  if (!trial->score) return;
  Scenario scenario = format.scenario;
  // Fixed scales spare a transformer the search for each row's peak, and may be faster.
  if (recipe_of(scenario).find_if_declared<std::string>("quantization") == "mixed")
    try_recipe(*trial, "static", {{"quantization", "static"}});
  trial = &without_slow_layers(*trial);
  // Keeping layers in float makes no recipe faster than one that is accepted already.
  const auto is_ahead = [&](const Trial& other) {
    return is_accepted(other) && &other != baseline_ &&
           other.latency_ms(goal_) <= trial->latency_ms(goal_);
  };
  if (!can_lead(*trial) || any_of(trials_, is_ahead)) return;
  trial = &best_calibration(*trial);
  if (!is_accepted(*trial)) keep_fewest_layers(*trial);
}

void RecipeSearch::hold_finals() {
  std::vector<Trial*> finalists;
  for (Trial& trial : trials_) {
    if (&trial != baseline_ && trial.status.empty() && can_lead(trial)) finalists.push_back(&trial);
  }
  // One that is within the budget but not by the margin is still better than none.
  if (any_of(finalists, [&](const Trial* one) { return is_accepted(*one); }))
    std::erase_if(finalists, [&](const Trial* one) { return !is_accepted(*one); });
  const auto latency_of = [&](const Trial* one) { return one->latency_ms(goal_); };
  std::ranges::stable_sort(finalists, {}, latency_of);
  std::erase_if(finalists,
                [&, best_ms = finalists.empty() ? 0 : latency_of(finalists[0])](const Trial* one) {
                  return latency_of(one) > brief_doubt * best_ms;
                });
  finalists.resize(std::min(finalists.size(), most_finalists));
  std::vector<Trial*> turns = finalists;
  turns.push_back(baseline_);
  try {
    for (int round = 0; round < rounds; ++round) {
      for (Trial* trial : turns) {
        Attempt attempt =
            bench_.measure(trial->variant, round, typical_ms(*trial->timings[0].timing).value());
        if (attempt.record) trial->timings.push_back(std::move(*attempt.record));
      }
      // The order alternates, so that none always runs on a device that another has warmed.
      std::ranges::reverse(turns);
    }
  } catch (const OutOfTime&) {
    out_of_time_ = true;
  }
  winner_ = baseline_;
  for (Trial* trial : finalists) {
    const double bar = winner_ == baseline_ ? 1 - least_saving : 1;
    if (latency_of(trial) < bar * latency_of(winner_)) winner_ = trial;
  }
}

void RecipeSearch::run() {
  for (const Variant& variant : floats_) {
    baseline_ = &measure(variant);
    if (baseline_->status.empty()) break;
  }
  if (!baseline_->status.empty()) return;
  budget_.baseline = baseline_->variant.name;
  budget_.search_count = samples_in(*baseline_->score);
  try {
    for (const Variant& format : quantized_) explore(format);
  } catch (const OutOfTime&) {
    out_of_time_ = true;
  }
  hold_finals();
}

const RecipeSearch::Trial* RecipeSearch::closest() const {
  const Trial* best = nullptr;
  const auto rank_of = [&](const Trial* one) {
    return std::pair(one->latency_ms(goal_) >= baseline_->latency_ms(goal_), one->drop());
  };
  for (const Trial& trial : trials_) {
    if (&trial != baseline_ && trial.drop() && (best == nullptr || rank_of(&trial) < rank_of(best)))
      best = &trial;
  }
  return best;
}

Record RecipeSearch::confirm() {
  const auto describe = [&](const Trial& trial, const Record& score) {
    budget_.candidate = trial.variant.name;
    budget_.speedup = baseline_->latency_ms(goal_) / trial.latency_ms(goal_);
    static_cast<QualityDrop&>(budget_) = score.fidelity.value();
    for (const OptimizationStep& step : score.optimization)
      budget_.calibration_count = std::max(budget_.calibration_count, step.calibration_count);
  };
  budget_.verdict = "none";
  if (const Trial* near = closest(); near != nullptr && winner_ == baseline_)
    describe(*near, *near->score);
  for (bool is_first = true;; is_first = false) {
    Attempt attempt = bench_.score(on_final_samples(winner_->variant));
    if (!attempt.record) throw MachineError("the final score failed: {}", attempt.failure);
    Trial last{winner_->variant, {}, std::move(attempt.record)};
    judge(last);
    budget_.final_count = samples_in(*last.score);
    // FP16 is a lower precision too, and may be the only one that the budget allows.
    const bool is_exact = winner_->variant.name == floats_.back().name;
    if (is_first && !is_exact && last.drop()) {
      describe(*winner_, *last.score);
      budget_.needed_count = samples_to_tell(budget_);
      const bool is_proven = budget_.drop_ci && (*budget_.drop_ci)[1] <= budget_.max_drop;
      budget_.verdict = !last.status.empty() ? "refuted" : is_proven ? "proven" : "likely";
    }
    if (last.status.empty() || is_exact) return *last.score;
    // Another quantized recipe that took its turn here would be chosen by the final samples.
    winner_->status = "missed";
    winner_->reason = "on the final samples, " + last.reason;
    progress_.note(fmt::format("{} is out: {}.", winner_->variant.name, winner_->reason));
    winner_ = winner_ != baseline_ ? baseline_ : &measure(floats_.back());
    if (winner_->timings.empty()) throw MachineError("{}", winner_->reason);
  }
}

Search RecipeSearch::summary() const {
  Search search{.objective = goal_.key, .out_of_time = out_of_time_};
  if (winner_ != nullptr) search.winner = winner_->variant.name;
  if (!budget_.verdict.empty()) search.quality_budget = budget_;
  for (const Trial& trial : trials_) {
    Candidate& one = search.candidates.emplace_back(Candidate{trial.variant.name, trial.status});
    if (!trial.reason.empty()) one.reason = trial.reason;
    one.runs = std::max<int64_t>(0, std::ssize(trial.timings) - 1);
    if (one.status.empty())
      one.status = &trial == winner_ ? "winner" : one.runs > 0 ? "finalist" : "dropped";
    if (one.status == "dropped")
      one.reason = is_accepted(trial) ? "others are faster" : "it is too near to the budget";
    if (trial.timings.empty()) continue;
    one.objective = trial.latency_ms(goal_);
    one.p50_ms = trial.latency_ms({});
    if (goal_.needs_pipeline()) one.pipeline_p50_ms = one.objective;
    if (!trial.drop()) continue;
    one.quality = headline(trial.score->quality);
    one.cosine = trial.score->fidelity->cosine;
    std::tie(one.drop, one.drop_ci) = std::pair(trial.drop(), trial.score->fidelity->drop_ci);
  }
  for (Candidate& one : search.candidates) {
    one.on_front = one.drop && none_of(search.candidates, [&](const Candidate& other) {
                     return other.drop && other.drop <= one.drop && other.objective < one.objective;
                   });
  }
  return search;
}

}  // namespace headroom
