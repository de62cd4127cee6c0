// A platform's peak is SMs x clock x operations per SM per clock, so it follows the power mode.
// Its bandwidth follows the memory clock of that mode.
#pragma once

#include "hardware/platform/catalog.h"

namespace headroom {

// By name or number. "30W" is "MODE_30W".
bool is_called(const PowerMode& mode, const std::string& name);
// Fails if there is none.
const PowerMode& find_mode(const PlatformInfo& platform, const std::string& name);

// In the given mode, or else the fastest. The peaks are unknown if the mode's clock is.
PlatformInfo with_peaks(const PlatformDefinition& definition, const PowerMode* mode = nullptr);

}  // namespace headroom
