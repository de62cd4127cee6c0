// `doctor` reads another machine's /sys, /proc and /etc through a shell alone.
#pragma once

#include "app/remote/shell.h"
#include "hardware/platform/system_files.h"

namespace headroom {

// Copies into `root` all that `reader` asks for. What it asks depends on what it has found, so it
// is called until it asks nothing new. Nothing is written on the other machine.
void copy_system_files(RemoteShell& shell, const fs::path& root,
                       const std::function<void(const SystemFiles&)>& reader);

}  // namespace headroom
