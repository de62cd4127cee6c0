#pragma once

#include <map>

#include "record/quality.h"

namespace headroom {

// Counts predictions against the truth, in memory that does not grow with their number.
class ClassTally {
 public:
  static constexpr int64_t no_class = -1;

  void add(int64_t truth, int64_t predicted, bool in_top5);
  // Precision, recall and F1 are means over the classes that occur as truth or as prediction, and a
  // ratio with nothing below it counts as 0: scikit-learn's "macro".
  void write(const std::vector<std::string>& class_names, Quality& quality) const;

 private:
  std::map<std::pair<int64_t, int64_t>, int64_t> cells_;
  int64_t top5_hits_ = 0;
};

}  // namespace headroom
