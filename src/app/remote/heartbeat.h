#pragma once

#include <condition_variable>
#include <functional>
#include <thread>

namespace headroom {

// Calls `beat` often enough that the other end's patience does not run out. A network that drops
// packets closes nothing, so only silence tells of it.
class Heartbeat {
 public:
  Heartbeat(double patience_s, std::function<void()> beat)
      : thread_([pause = std::chrono::duration<double>(patience_s / 6),
                 beat = std::move(beat)](const std::stop_token& stop) {
          std::mutex mutex;
          std::unique_lock lock(mutex);
          std::condition_variable_any stopped;
          while (!stopped.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); }))
            beat();
        }) {}

 private:
  std::jthread thread_;
};

}  // namespace headroom
