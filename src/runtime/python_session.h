#pragma once

#include <memory>

#include "base/tool.h"
#include "runtime/session.h"

namespace headroom {

// Opens a session in a process that `server` starts, which speaks as python/adapters/server.py
// does.
std::unique_ptr<Session> open_python_session(const Command& server, const std::string& file,
                                             const Json& parameters, Device device);

}  // namespace headroom
