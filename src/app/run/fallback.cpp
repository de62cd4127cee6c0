// How an Optimization goes on when the way that Headroom chose cannot be built or damages the
// model.
#include "analysis/explain/rules.h"
#include "app/run/optimization.h"
#include "runtime/registry.h"

namespace headroom {
namespace {

bool is_same_step(const Step& one, const Step& other) {
  return one.type == other.type && one.parameters.json() == other.parameters.json();
}

bool lowers_precision(const std::vector<Step>& plan) {
  return std::ranges::any_of(plan, &Step::takes_samples);
}

Text kept_at(const std::vector<Block>& optimizers) {
  if (optimizers.empty()) return {};
  return optimizers.back().parameters.find<std::string>("compiled_model_path");
}

std::string describe_fallback(const Fallback& next, const std::vector<Step>& plan) {
  return fmt::format("{}{}", next.runtime.type,
                     lowers_precision(plan) ? "" : " at the model's own precision");
}

}  // namespace

bool Optimization::fall_back(size_t culprit, bool is_damage, const std::string& why) {
  const Text path = kept_at(scenario_.optimizers);
  while (!scenario_.fallbacks.empty()) {
    Fallback next = std::move(scenario_.fallbacks.front());
    scenario_.fallbacks.erase(scenario_.fallbacks.begin());
    if (path) {
      // The file's name promises its format.
      if (next.optimizers.empty() ||
          next.optimizers.back().type != scenario_.optimizers.back().type)
        continue;
      next.optimizers.back().parameters.set("compiled_model_path", *path);
    }
    const std::vector<Step> plan = plan_steps(original().info.format, next.optimizers,
                                              type_of(runtime_types(), next.runtime).format);
    const size_t shared = std::ranges::mismatch(plan, plan_, is_same_step).in1 - plan.begin();
    // It would take the same step again, or lose the same digits in another runtime.
    if (shared > culprit || (is_damage && lowers_precision(plan_) && lowers_precision(plan)))
      continue;

    const std::string told =
        fmt::format("{}. So it runs in {}.", why, describe_fallback(next, plan));
    progress_.note(told);
    scenario_.reason = scenario_.reason ? *scenario_.reason + " " + told : told;
    next.runtime.parameters.set("threads", scenario_.runtime.parameters.get<Json>("threads"));
    scenario_.optimizers = std::move(next.optimizers);
    scenario_.runtime = std::move(next.runtime);
    steps_.resize(std::min(shared, steps_.size()));
    models_.resize(steps_.size() + 1);
    return true;
  }
  return false;
}

bool Optimization::fall_back_from_check() {
  if (steps_.empty() || scenario_.fallbacks.empty()) return false;
  Record record;
  describe(record);
  if (const Text failure = record.fidelity.value().unknown_reason; failure && target_.native)
    return fall_back(steps_.size() - 1, false, "The result does not run: " + *failure);
  if (!is_damaged(record)) return false;
  const std::string evidence = optimization_damage(record).value().evidence;
  // The culprit is the first step whose own result is damaged.
  size_t culprit = 0;
  for (record.optimization.clear(); culprit + 1 < steps_.size(); ++culprit) {
    record.fidelity = record.optimization.emplace_back(steps_[culprit]).fidelity;
    if (is_damaged(record)) break;
  }
  return fall_back(culprit, true,
                   fmt::format("The fastest variant fails the fidelity check ({})",
                               evidence.substr(0, evidence.find_last_not_of(". ") + 1)));
}

}  // namespace headroom
