// A Panel holds the newest frame of one input, with its result. The two are sent as one, so they
// always match.
#pragma once

#include <mutex>

#include "tasks/result.h"

namespace headroom::viewer {

class Panel {
 public:
  struct View {
    LazyImage image;
    std::shared_ptr<const Result> result;
    int64_t frame = 0;
    double latency_ms = 0;
  };

  explicit Panel(int longest_side) : longest_side_(longest_side) {}

  // Replaces the view, and never waits for a browser.
  void show(View view);
  // Returns the view as JSON, which is made once for all browsers. Returns null if there is no
  // later frame.
  std::shared_ptr<const std::string> newer_than(int64_t frame);

 private:
  int longest_side_;
  std::mutex view_mutex_;
  View view_;
  std::mutex encoding_;
  int64_t encoded_frame_ = -1;
  std::shared_ptr<const std::string> encoded_;
};

}  // namespace headroom::viewer
