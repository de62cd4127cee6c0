#pragma once

#include "record/record.h"

namespace headroom {

// A line for each. `host` is marked, if it is among them.
std::string platform_list_text(const std::vector<PlatformInfo>& platforms, const std::string& host);
std::string platform_text(const PlatformInfo& platform);

}  // namespace headroom
