// What nvprof's and nsys's tables have in common.
#pragma once

#include "analysis/logs/log.h"

namespace headroom {

struct ProfilerRow {
  Activity activity;
  double percent = 0;
  double mean_ms = 0;
  // The printed times may be off by this much, which is their least step.
  double rounding_ms = 0;

  // Returns whether the total, the count, the mean and the extremes can all be true. A row that
  // lost a digit or a column fails this.
  bool adds_up() const;
  // Returns whether it adds up and ends in a function's name, and not in prose or another row.
  bool is_whole() const;
};

bool is_api_name(std::string_view name);

// Checks the rows of one table, and adds them to a part's Record.
class ProfilerTable {
 public:
  enum class Kind { gpu, api };

  ProfilerTable(Kind kind, Record& record) : kind_(kind), record_(&record) {}

  Kind kind() const { return kind_; }
  void add(ProfilerRow row);
  // Says in the Record if rows are missing, which the percentages show.
  void finish();

 private:
  Kind kind_;
  Record* record_;
  std::map<std::string, int> cut_names_;
  double percent_ = 0;
  int64_t rows_ = 0;
};

}  // namespace headroom
