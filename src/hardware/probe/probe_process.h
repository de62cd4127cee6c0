// Runs the probe plug-in in a child process, so that a crash in a vendor's library costs one
// measurement, and Ctrl-C need not wait for one.
#pragma once

#include "base/channel.h"
#include "base/child_process.h"

namespace headroom {

// The child is this program again, started with this argument and the device's index.
inline constexpr const char* probe_worker_argument = "--probe-worker";

[[noreturn]] void run_probe_worker(int device);

class ProbeProcess {
 public:
  explicit ProbeProcess(int device) : ProbeProcess(device, make_socket_pair()) {}

  // Throws if the plug-in fails or the process dies.
  Json ask(const Json& request);
  bool is_alive() { return !child_.poll(); }

 private:
  ProbeProcess(int device, const SocketPair& sockets);

  Channel channel_;
  FileDescriptor output_;
  ChildProcess child_;
};

}  // namespace headroom
