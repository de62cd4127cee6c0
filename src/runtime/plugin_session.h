#pragma once

#include <memory>

#include "base/files.h"
#include "runtime/session.h"
#include "runtime/stream.h"

namespace headroom {

// Opens a session in a runtime plug-in. `known_inputs` serve for a plug-in that describes none.
std::unique_ptr<Session> open_plugin_session(const fs::path& plugin, const std::string& file,
                                             const Json& request, const Stream& stream,
                                             std::vector<TensorSpec> known_inputs);

}  // namespace headroom
