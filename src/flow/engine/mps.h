// An MpsDaemon is a private daemon of NVIDIA's Multi-Process Service. A keeper process starts it,
// and stops it when its channel closes, so it does not outlive Headroom however that ends.
#pragma once

#include "base/channel.h"
#include "base/child_process.h"
#include "headroom/cuda_plugin.h"
#include "record/values.h"

namespace headroom::flow {

// The daemon's folder follows this argument, or "" for a new folder.
inline constexpr const char* mps_keeper_argument = "--mps-keeper";

class MpsDaemon {
 public:
  // Returns once the daemon answers.
  MpsDaemon(const Text& folder, const HeadroomGpu& gpu);
  ~MpsDaemon();

  // Returns the variables that a client needs, as NAME=VALUE.
  const Texts& environment() const { return environment_; }
  int64_t client_count() const;

 private:
  MpsDaemon(const Text& folder, const HeadroomGpu& gpu, SocketPair sockets);

  Texts environment_;
  Channel channel_;
  ChildProcess keeper_;
};

int run_mps_keeper(const std::string& folder);

}  // namespace headroom::flow
