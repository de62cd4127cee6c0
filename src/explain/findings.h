// Rules read a Record and nothing else, so each can be tested without the device that it is about.
#pragma once

#include "record/record.h"

namespace headroom {

// Most important first.
std::vector<Finding> find_all(const Record& record);

// By severity, and then by the time at stake.
void rank(std::vector<Finding>& findings);

}  // namespace headroom
