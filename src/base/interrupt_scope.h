// The library cannot take a program's signals, so it asks the program whether to stop.
#pragma once

#include <functional>

#include "base/clock.h"

namespace headroom {

// While one lives, this thread counts as interrupted once `is_cancelled` has returned true.
class InterruptScope {
 public:
  // The function may be empty, and must outlive the scope.
  explicit InterruptScope(const std::function<bool()>& is_cancelled);
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope();

  bool is_interrupted();

 private:
  const std::function<bool()>& is_cancelled_;
  InterruptScope* outer_;
  int64_t asked_ns_ = now_ns();
  bool is_interrupted_ = false;
};

}  // namespace headroom
