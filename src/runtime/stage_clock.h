// Divides the time that a pipeline takes among named stages.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/clock.h"

namespace headroom {

inline constexpr const char* preprocess_stage = "preprocess";
inline constexpr const char* postprocess_stage = "postprocess";

struct Lap {
  std::string stage;
  int64_t duration_ns = 0;
  // A run of a graph is one sample of its stage. Other laps add up over a batch.
  bool is_graph_run = false;
};

class StageClock {
 public:
  // A detailed clock waits for the device between steps, which tells the copies from the compute.
  // That slows a pipeline, so only a benchmark's pass over the stages uses it.
  bool is_detailed = false;
  // This says that the laps since `restart` hold work that only a first run does.
  bool has_first_run_work = false;

  // Gives the time since the last lap or skip to this stage.
  void lap(std::string_view stage, bool is_graph_run = false) { add(stage, skip(), is_graph_run); }
  // Leaves the time since the last lap or skip out of every stage, and returns it.
  int64_t skip() {
    const int64_t end_ns = now_ns();
    return end_ns - std::exchange(since_ns_, end_ns);
  }
  void add(std::string_view stage, int64_t duration_ns, bool is_graph_run) {
    if (!is_paused_) laps_.push_back({std::string(stage), duration_ns, is_graph_run});
  }

  // Does work that belongs to no stage, such as loading, and keeps the time from before it.
  template <typename Work>
  void leave_out(const Work& work) {
    const int64_t before_ns = skip();
    const bool was_paused = std::exchange(is_paused_, true);
    work();
    is_paused_ = was_paused;
    since_ns_ = now_ns() - before_ns;
  }

  // Forgets all laps, also those of a batch that ended in an error.
  void restart() {
    laps_.clear();
    is_paused_ = has_first_run_work = false;
    skip();
  }
  const std::vector<Lap>& laps() const { return laps_; }

 private:
  int64_t since_ns_ = now_ns();
  bool is_paused_ = false;
  std::vector<Lap> laps_;
};

}  // namespace headroom
