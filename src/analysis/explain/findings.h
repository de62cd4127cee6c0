// Rules read a Record and nothing else, so each can be tested without the device that it is about.
#pragma once

#include "record/record.h"

namespace headroom {

// Applies every rule, and returns the findings with the most important first.
std::vector<Finding> find_all(const Record& record);

// Sorts the findings by severity, and then by the time at stake.
void rank(std::vector<Finding>& findings);

// Returns the Record's errors, each with its id and evidence, or nothing if its figures are those
// of a working model. It reads `record.findings`, which `find_all` gives.
Text why_invalid(const Record& record);

// Picks among the trials that ran. They come simplest first, and a later one must be clearly
// better.
void recommend_isolation(Flow& flow);

}  // namespace headroom
