// A baseline is an earlier result of a suite, which rows must not fall behind.
#pragma once

#include "analysis/explain/slowdown.h"
#include "app/suite/suite.h"

namespace headroom {

// Both are shares of the baseline's figures.
struct Tolerance {
  double slower = 0.1;
  double worse = 0.01;
};

class Baseline {
 public:
  // Reads a suite's result.json, or its folder. One that has none of the suite's cells is refused,
  // since nothing could fail against it.
  Baseline(const fs::path& path, Tolerance tolerance, const Suite& suite, Progress& progress);

  // Sets the baseline's figures beside the row's. A row that is not shown to be within the
  // tolerance has `missed`, and one that was skipped has `failed`.
  void judge(SuiteRow& row) const;
  // Tells whether noise leaves it open if the row is too slow, and more repeats of the row would
  // help.
  bool wants_more_repeats(const SuiteRow& row) const;

 private:
  const SuiteRow* find(const SuiteRow& row) const;
  std::optional<Slowdown> slowdown_of(const SuiteRow& row, const SuiteRow& was) const;
  Texts faults_of(const SuiteRow& row, const SuiteRow& was) const;

  std::vector<SuiteRow> rows_;
  Tolerance tolerance_;
};

}  // namespace headroom
