// A target needs a build of this very source, since the two ends share no versioned protocol.
#pragma once

#include "app/remote/shell.h"

namespace headroom {

// Returns the path of such a build's command on the target. It is copied there once, unless one is
// installed.
std::string deploy(RemoteShell& shell, Progress& progress);

}  // namespace headroom
