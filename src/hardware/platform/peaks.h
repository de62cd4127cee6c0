// A platform's peak is SMs x clock x operations per SM per clock, so it follows the power mode.
// Its bandwidth follows the memory clock of that mode.
#pragma once

#include "hardware/platform/catalog.h"

namespace headroom {

// A mode is called by its name or its number, and "30W" is "MODE_30W".
bool is_called(const PowerMode& mode, const std::string& name);
// Throws if the platform has no such mode.
const PowerMode& find_mode(const PlatformInfo& platform, const std::string& name);

// Returns the platform in the given mode, or else in the fastest. The peaks are unknown if the
// mode's clock is.
PlatformInfo with_peaks(const PlatformDefinition& definition, const PowerMode* mode = nullptr);

}  // namespace headroom
