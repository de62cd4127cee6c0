// What `headroom-build-plugins` does. It builds ahead of first use, or against an SDK that lies
// where Headroom would not look.
#pragma once

#include "base/text.h"
#include "cli/console.h"

namespace headroom {

inline constexpr const char* build_plugins_argument = "--build-plugins";

ExitCode build_plugins_command(const Texts& arguments, Console& console);

}  // namespace headroom
