// A limit such as `serving.ttft_p99_ms<2000` names no load, and holds for each.
#pragma once

#include "measure/serving/load.h"
#include "record/record.h"

namespace headroom {

class ServingLimits {
 public:
  // Refuses a key that no Record of a server has.
  explicit ServingLimits(const Texts& limits);

  bool has_any_for_each_load() const { return !for_each_load_.empty(); }
  // Returns the limits that are on the Record as a whole.
  const Texts& others() const { return others_; }
  RequestLimits for_a_request() const;
  bool hold_for(const ServingLoad& load) const;
  // Each result has the value of the first of the loads that misses its limit, or else of the last.
  std::vector<RequirementResult> check(const std::vector<ServingLoad>& loads) const;

 private:
  Texts for_each_load_;
  Texts others_;
};

}  // namespace headroom
