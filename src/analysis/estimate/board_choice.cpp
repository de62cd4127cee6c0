#include "analysis/estimate/board_choice.h"

#include "analysis/estimate/cost_model.h"
#include "record/requirement.h"

namespace headroom {
namespace {

Texts predictable_keys(bool is_language_model) {
  Texts keys = {"timing.p50_ms", "timing.mean_ms", "timing.inferences_per_s",
                "timing.samples_per_s"};
  if (is_language_model) append(keys, Texts{"llm.tokens_per_s", "llm.first_token_ms"});
  return keys;
}

// Returns the figures that a run would give if it took this long.
Json figures_at(double ms, const Roofline& line, double batch) {
  Json figures = {{"timing",
                   {{"p50_ms", ms},
                    {"mean_ms", ms},
                    {"inferences_per_s", 1e3 / ms},
                    {"samples_per_s", batch * 1e3 / ms}}}};
  if (line.first_token_ms) {
    // Runtimes differ twice as much in reading a prompt as in generating.
    const double ratio = ms / line.expected_ms.value();
    figures["llm"] = {{"tokens_per_s", 1e3 / ms},
                      {"first_token_ms", *line.first_token_ms * ratio * ratio}};
  }
  return figures;
}

}  // namespace

void check_predictable(const Texts& limits, bool is_language_model) {
  const Texts keys = predictable_keys(is_language_model);
  for (const std::string& limit : limits) {
    if (!contains(keys, Requirement(limit).key()))
      throw InputError("the limit '{}' needs a measurement; a prediction has {}", limit,
                       join(keys));
  }
}

void choose_boards(const Texts& limits, Record& record) {
  const auto batch = static_cast<double>(record.work ? record.work->batch : 1);
  const bool is_whole = !record.work || record.work->counted_share >= 1;
  std::map<std::string, std::pair<double, double>> sizes;
  for (Roofline& line : record.estimates) {
    if (line.fits == false) line.meets = "no";
    if (!line.likely_ms) continue;
    const auto holds_at = [&](double ms) {
      return all_of(limits, [&](const std::string& limit) {
        return Requirement(limit).check(figures_at(ms, line, batch)).met;
      });
    };
    const auto [low, high] = *line.likely_ms;
    if (line.fits != false) {
      line.meets = holds_at(low) && holds_at(high) && is_whole ? "yes"
                   : holds_at(low) || holds_at(high)           ? "maybe"
                                                               : "no";
    }
    // A board's size is its memory, and then its speed on this model.
    auto& [memory_mb, speed] = sizes[line.device];
    memory_mb = line.available_memory_mb.value_or(0);
    speed = std::max(speed, 1 / line.expected_ms.value());
  }
  std::ranges::stable_sort(record.estimates, {}, [&](const Roofline& line) {
    return std::tuple(sizes[line.device], line.device,
                      -bits_of_precision(line.precision).value_or(0),
                      -line.expected_ms.value_or(0));
  });
  const Roofline* shown = find_in(record.estimates, "yes", &Roofline::meets);
  const bool is_met = shown != nullptr;
  for (const Roofline& line : record.estimates) {
    if (!is_met && line.expected_ms && line.fits != false &&
        (shown == nullptr || line.expected_ms < shown->expected_ms))
      shown = &line;
  }
  for (const std::string& limit : limits) {
    const Json figures =
        shown != nullptr ? figures_at(shown->expected_ms.value(), *shown, batch) : Json();
    record.requirements.push_back({limit, Requirement(limit).check(figures).value, is_met});
  }
}

}  // namespace headroom
