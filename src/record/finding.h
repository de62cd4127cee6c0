// The section of a Record that says what is wrong, or in the way.
#pragma once

#include "record/values.h"

namespace headroom {

struct Finding {
  std::string id;
  std::string severity;
  std::string message;
  std::string evidence;
  std::string advice;
  // This is the share of the time that is at stake, if it can be told.
  Number time_share;
};

}  // namespace headroom
