// Decides how long each variant is measured, and keeps each result so that a search can resume.
#pragma once

#include "app/run/run.h"
#include "app/tune/search.h"
#include "app/tune/trials.h"
#include "optimize/machine.h"

namespace headroom {

class ResumableBench final : public Bench {
 public:
  ResumableBench(const std::vector<Variant>& variants, Goal goal, double budget_s, Machine& machine,
                 Trials& trials);

  Attempt screen(const Variant& variant, int heat) override;
  Attempt score(const Variant& variant) override;
  Attempt time_nodes(const Variant& variant) override;
  Attempt measure(const Variant& variant, int round, double expected_ms) override;

  const std::optional<Error>& first_failure() const { return first_failure_; }
  // Makes the outcome that of a search. If the search has finished, its kept results are removed,
  // so that the next one measures afresh.
  void conclude(Search search, Outcome& outcome) const;

 private:
  Attempt attempt(const Variant& variant, const std::string& stage,
                  const std::function<Record()>& work);
  double elapsed_s() const;
  void check_budget(double share) const;

  Goal goal_;
  double budget_s_;
  Trials& trials_;
  Progress& progress_;
  int64_t start_ns_;
  fs::path journal_;
  int64_t resumed_count_ = 0;
  std::optional<Error> first_failure_;
};

// Runs a search, and returns the loss of its machine or the Ctrl-C that ended it early, if any did.
std::optional<Error> why_cut_short(const std::function<void()>& search);

}  // namespace headroom
