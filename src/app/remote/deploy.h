// Gets a build of this very source onto a target, since the two ends share no versioned protocol.
#pragma once

#include "app/remote/shell.h"

namespace headroom {

// Returns its command's path there. One that is installed serves, or else one is copied, once.
std::string deploy(RemoteShell& shell, Progress& progress);

}  // namespace headroom
