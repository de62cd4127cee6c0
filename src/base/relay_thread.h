#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

namespace headroom {

// Does one piece of work at a time, on a thread of its own. `handle` must not throw.
template <typename Work>
class RelayThread {
 public:
  explicit RelayThread(std::function<void(Work)> handle)
      : thread_([this, handle = std::move(handle)] { run(handle); }) {}
  ~RelayThread() {
    hand_over({});
    thread_.join();
  }

  // Waits until the last piece is done. An empty `next` ends the thread.
  void hand_over(std::optional<Work> next) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !is_busy_; });
    next_ = std::move(next);
    is_busy_ = true;
    lock.unlock();
    changed_.notify_all();
  }

 private:
  void run(const std::function<void(Work)>& handle) {
    for (std::unique_lock lock(mutex_);; changed_.notify_all()) {
      changed_.wait(lock, [&] { return is_busy_; });
      if (!next_) return;
      lock.unlock();
      handle(std::move(*next_));
      lock.lock();
      is_busy_ = false;
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_busy_ = false;
  std::optional<Work> next_;
  std::thread thread_;
};

}  // namespace headroom
