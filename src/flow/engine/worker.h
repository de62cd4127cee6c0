// A worker runs one model in a process of its own. It asks for a frame whenever it can begin one,
// and answers each in order.
#pragma once

namespace headroom::flow {

// The node's name follows this argument, for people who look at the processes.
inline constexpr const char* model_worker_argument = "--flow-worker";
inline constexpr int worker_channel_fd = 3;
inline constexpr int worker_frames_fd = 4;

[[noreturn]] void run_model_worker();

// Stops malloc from returning memory to the kernel. Frames are large and short-lived, and their
// pages would fault in anew for each.
void keep_freed_memory();

}  // namespace headroom::flow
