// What a search for a quality budget found.
#include "report/sections.h"

namespace headroom {
namespace {

std::string percent_of(double share) { return fmt::format("{:.3g}%", 100 * share); }

std::string describe_loss(const QualityBudget& budget, const char* part, Count count) {
  return fmt::format("{}{} of its quality ({}) on the {} {} samples",
                     *budget.drop < 0 ? "gained " : "lost ", percent_of(std::abs(*budget.drop)),
                     budget.drop_of.value_or("its score"), format_count(count.value_or(0)), part);
}

std::string describe_verdict(const QualityBudget& budget, const std::string& winner) {
  const std::string limit = percent_of(budget.max_drop);
  const std::string speed =
      fmt::format("{:.2f} times as fast as {}", budget.speedup.value_or(1), budget.baseline);
  if (!budget.candidate || !budget.drop)
    return fmt::format("No lower precision could be measured, so the result is {}.", winner);
  if (budget.verdict == "none") {
    return fmt::format(
        "No faster model stays within {}, so the result is {}. The closest is {}: it is {}, and "
        "{}.",
        limit, winner, *budget.candidate, speed,
        describe_loss(budget, "search", budget.search_count));
  }
  std::string text =
      fmt::format("{}{} {}", *budget.candidate,
                  budget.candidate == budget.baseline ? "" : " is " + speed + ", and",
                  describe_loss(budget, "final", budget.final_count));
  text +=
      budget.verdict == "refuted" && budget.drop <= budget.max_drop
          ? fmt::format(
                ". Yet too many of its answers differ from the original's, so the result is {}.",
                winner)
      : budget.verdict == "refuted"
          ? fmt::format(". That is not within {}, so the result is {}.", limit, winner)
      : budget.verdict == "proven" ? fmt::format(". The whole interval is within {}.", limit)
                                   : fmt::format(". That is within {}.", limit);
  if (budget.needed_count) {
    text +=
        fmt::format(" These samples are too few to be sure: the final score would need about {}.",
                    format_count(*budget.needed_count));
  }
  return text;
}

}  // namespace

std::string format_drop(Number drop, const Interval& interval) {
  if (!drop) return "";
  return fmt::format("{:.1f}%", 100 * *drop) +
         (interval ? fmt::format(" ({:.1f} to {:.1f})", 100 * (*interval)[0], 100 * (*interval)[1])
                   : "");
}

void add_budget_verdict(const Search& search, Section& section) {
  const QualityBudget& budget = search.quality_budget.value();
  const bool is_met = budget.verdict == "proven" || budget.verdict == "likely";
  section.add(
      Paragraph{describe_verdict(budget, search.winner.value_or(budget.baseline)), !is_met});
  Facts facts;
  if (budget.verdict != "none")
    facts.add("Drop, with its 95% interval", format_drop(budget.drop, budget.drop_ci));
  facts.add("Separate samples",
            fmt::format("{} for calibration, {} for the search and {} for the final score",
                        format_count(budget.calibration_count.value_or(0)),
                        format_count(budget.search_count.value_or(0)),
                        format_count(budget.final_count.value_or(0))));
  section.add(facts);
}

}  // namespace headroom
