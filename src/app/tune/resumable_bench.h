// Decides how long each variant is measured, and keeps each result so that a search can resume.
#pragma once

#include "app/run/optimization.h"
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
  Attempt measure(const Variant& variant, int round, double expected_ms) override;

  int64_t resumed_count() const { return resumed_count_; }
  const std::optional<Error>& first_failure() const { return first_failure_; }
  double elapsed_s() const;
  // Removes the kept results of a search that has finished, so that the next one measures afresh.
  void forget() const;

 private:
  Attempt attempt(const Variant& variant, const std::string& stage,
                  const std::function<Record()>& work);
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

}  // namespace headroom
