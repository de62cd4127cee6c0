// The agent is this program on a target. It answers its host on standard input and output.
#pragma once

namespace headroom {

inline constexpr const char* agent_argument = "--agent";

// Serves the host until it hangs up or has been silent for `patience_s`, and leaves nothing
// running.
[[noreturn]] void run_agent(double patience_s);

}  // namespace headroom
