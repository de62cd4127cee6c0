// A limit on any key of a Record, such as `timing.p99_ms<20`.
#pragma once

#include <string>

#include "record/record.h"

namespace headroom {

// Returns the single value at a key such as `timing.p50_ms`, or null.
Json value_at(const Json& record, const std::string& key);

// Returns a sentence on the limits that the Record missed, or nothing if it met them all.
Text why_missed(const Record& record);

// Returns why a key under `pipeline` has no value in this Record.
std::string why_no_pipeline_figure(const Record& record);

class Requirement {
 public:
  explicit Requirement(const std::string& expression);

  // A key that is missing or null never meets a limit.
  RequirementResult check(const Json& record) const;
  const std::string& key() const { return key_; }
  // Returns the first step of the key, such as `timing`.
  std::string section() const { return key_.substr(0, key_.find('.')); }
  // Returns the number that the value must stay below, if it is that kind of limit.
  Number upper_bound() const;

 private:
  bool holds_for(const Json& value) const;

  std::string expression_;
  std::string key_;
  std::string relation_;
  std::string limit_;
};

// Refuses a key, such as `timing.p99ms`, at which no Record can have a value.
void check_record_key(const std::string& key);

}  // namespace headroom
