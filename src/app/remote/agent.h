// The target's end: this program again, answering its host on standard input and output.
#pragma once

namespace headroom {

inline constexpr const char* agent_argument = "--agent";

// Ends when the host hangs up or has been silent for `patience_s`, and leaves nothing running.
[[noreturn]] void run_agent(double patience_s);

}  // namespace headroom
