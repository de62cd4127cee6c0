// NodeStats keeps a node's counts and times in memory that does not grow. Any thread may use it.
#pragma once

#include <atomic>
#include <mutex>

#include "base/stats/duration_counts.h"
#include "flow/nodes/frame.h"
#include "record/flow.h"

namespace headroom::flow {

// StageTimes holds the time that a node spent on one frame.
struct StageTimes {
  // The stages are in the order in which they first ran.
  std::vector<std::pair<std::string, int64_t>> stages = {};
  // The first was spent on the node's own thread, and the second on the thread that postprocesses.
  std::array<int64_t, 2> thread_ns = {};
  // The node can work on this many frames at once.
  int64_t concurrency = 1;

  int64_t total_ns() const { return thread_ns[0] + thread_ns[1]; }
  void add(const std::string& stage, int64_t duration_ns);
};

Durations summarize(const DurationCounts& counts);

// A TimeSpan is the time for which a flow has run, by the monotonic clock.
struct TimeSpan {
  int64_t start_ns = 0;
  double duration_s = 0;
  // This is when the last source ended, or the present if one still runs. Models may work on after
  // it.
  int64_t sources_end_ns = 0;
};

class NodeStats {
 public:
  std::atomic<int64_t> malformed = 0;
  std::atomic<int64_t> non_finite = 0;
  std::atomic<int64_t> restarts = 0;
  // A source sets this when it is lost, and its next frame clears it.
  std::atomic<bool> is_lost = false;
  // This is when the source ended, or 0.
  std::atomic<int64_t> ended_ns = 0;

  void add_wait(int64_t duration_ns);
  // Counts a frame that the node has finished at this moment.
  void add_frame(const Frame& frame, size_t input, const StageTimes& times, Count objects = {});
  void add_dropped(size_t input, int64_t count = 1);
  void reset();

  // Writes the figures to `node`. Of several inputs, the one with the most frames counts, and the
  // one with the most drops.
  void write(const TimeSpan& span, FlowNode& node) const;

 private:
  struct PerInput {
    int64_t frames = 0;
    int64_t dropped = 0;
    int64_t first_ns = 0;
    int64_t last_ns = 0;
    int64_t longest_gap_ns = 0;
  };

  struct Counts {
    std::map<size_t, PerInput> inputs;
    bool is_live = false;
    Count objects;
    std::array<int64_t, 2> busy_ns = {};
    DurationCounts waits;
    DurationCounts work;
    DurationCounts latencies;
    std::vector<std::pair<std::string, DurationCounts>> stages;
  };

  mutable std::mutex mutex_;
  Counts counts_;
};

}  // namespace headroom::flow
