#pragma once

#include "record/record.h"

namespace headroom {

// Returns a line for each platform, and marks the one named `host`.
std::string platform_list_text(const std::vector<PlatformInfo>& platforms, const std::string& host);
std::string platform_text(const PlatformInfo& platform);

}  // namespace headroom
