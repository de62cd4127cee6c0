// Reads and checks the limits of --require, and of a file's `require`.
#pragma once

#include "app/scenario/scenario.h"
#include "base/document.h"
#include "base/text.h"
#include "record/record.h"

namespace headroom {

// Adds `more` to the limits in `limits`, so that none replaces another. Null takes away those that
// stand in a file.
void add_limits(Node& limits, const Node& more);

// Reads only the limits, for a command that measures nothing. `file` may be empty.
Texts load_limits(const std::string& file, const std::vector<Override>& overrides);

// Refuses a limit whose key no Record has.
void check_limit_keys(const Texts& limits);

// Tells whether `optimize` can check the limit, with no measurement.
bool is_known_after_optimizing(const std::string& limit);

// Returns why no gate may pass on the Record: it was cut short, or it is invalid.
Text why_no_evidence(const Record& record);

}  // namespace headroom
