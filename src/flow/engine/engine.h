// The engine is the child process in which a flow's nodes run, so that a crash in a vendor's
// library still ends in a Record. It is sent its plan and then telemetry. When its channel closes,
// because the supervisor wants that or has died, it finishes its files and ends.
#pragma once

namespace headroom::flow {

inline constexpr const char* engine_argument = "--flow-engine";
// Standard output and error are left to vendor libraries.
inline constexpr int engine_channel_fd = 3;
inline constexpr int engine_samples_fd = 4;
inline constexpr int engine_output_fd = 5;

[[noreturn]] void run_engine();

}  // namespace headroom::flow
