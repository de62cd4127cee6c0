// A model in a process of its own. It asks for a frame whenever it can begin one, and answers each
// in order.
#pragma once

namespace headroom::flow {

// The node's name follows it, for people who look at the processes.
inline constexpr const char* model_worker_argument = "--flow-worker";
inline constexpr int worker_channel_fd = 3;
inline constexpr int worker_frames_fd = 4;

[[noreturn]] void run_model_worker();

// Frames are large and short-lived. Memory that went back to the kernel would fault in for each.
void keep_freed_memory();

}  // namespace headroom::flow
