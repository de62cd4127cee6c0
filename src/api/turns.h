// Lets one thread at a time use a model.
#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "base/error.h"
#include "base/interrupt.h"

namespace headroom::api {

class Turns {
 public:
  void lock() {
    if (holder_ == std::this_thread::get_id())
      throw InputError("a model cannot be called from its own callback");
    // The wait has a limit, so that the caller can be cancelled.
    while (
        !mutex_.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(100)))
      throw_if_interrupted();
    holder_ = std::this_thread::get_id();
  }
  void unlock() {
    holder_ = std::thread::id();
    mutex_.unlock();
  }

 private:
  std::timed_mutex mutex_;
  std::atomic<std::thread::id> holder_;
};

}  // namespace headroom::api
