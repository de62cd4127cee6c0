#pragma once

#include <string_view>

namespace headroom::flow {

// Sends lines such as READY=1 to the service manager, if one has started this process and listens.
void notify_systemd(std::string_view state);

}  // namespace headroom::flow
