// A limit on any key of a Record, such as `timing.p99_ms<20`.
#pragma once

#include <string>

#include "record/record.h"

namespace headroom {

class Requirement {
 public:
  explicit Requirement(const std::string& expression);

  // A key that is missing or null never meets a limit.
  RequirementResult check(const Json& record) const;

 private:
  bool holds_for(const Json& value) const;

  std::string expression_;
  std::string key_;
  std::string relation_;
  std::string limit_;
};

}  // namespace headroom
