// Adds up the work of a pipeline that has a unit of its own, with each batch of the dataset once.
#pragma once

#include "record/timing.h"

namespace headroom {

class WorkTally {
 public:
  struct Entry {
    int64_t sample_count = 0;
    double amount = 0;
    int64_t duration_ns = 0;
    // The pipeline first gave a part of the output of this name, this long after the start.
    Text first_part = {};
    int64_t first_part_ns = 0;
  };

  // Keeps the entry unless the batch at this place has one, so that no sample weighs double.
  void add(int64_t place, Entry entry) { entries_.emplace(place, std::move(entry)); }
  bool has(int64_t place) const { return entries_.contains(place); }
  // Returns nothing until there is an entry.
  std::optional<WorkRate> rate(const std::string& unit) const;

 private:
  std::map<int64_t, Entry> entries_;
};

// Returns the mean of the processes that came as far through the dataset as the first did.
std::optional<WorkRate> combine_work(const std::vector<std::optional<WorkRate>>& rates);

}  // namespace headroom
