// A node's counts and times, in memory that does not grow. Any thread may use it.
#pragma once

#include <mutex>

#include "nodes/frame.h"
#include "record/flow.h"
#include "stats/duration_counts.h"

namespace headroom::flow {

// What a node spent on one frame.
struct Effort {
  // In order.
  std::vector<std::pair<std::string, int64_t>> stages = {};
  // On its own thread, and then on the one that finishes a frame beside the next.
  std::array<int64_t, 2> thread_ns = {};
  // How many frames it can have in hand at once.
  int64_t lanes = 1;

  int64_t total_ns() const { return thread_ns[0] + thread_ns[1]; }
  void add(const std::string& stage, int64_t duration_ns);
};

Durations summarize(const DurationCounts& counts);

class Tally {
 public:
  void add_wait(int64_t duration_ns);
  // The node is done with the frame now.
  void add_frame(const Frame& frame, size_t input, const Effort& effort, Count objects = {});
  void add_dropped(size_t input, int64_t count = 1);
  void add_malformed();
  void add_restart();
  void reset();

  // Of several inputs, the one with the most frames counts, and the one with the most drops.
  void write(double duration_s, FlowNode& node) const;

 private:
  struct PerInput {
    int64_t frames = 0;
    int64_t dropped = 0;
    int64_t first_ns = 0;
    int64_t last_ns = 0;
  };

  struct Counts {
    std::map<size_t, PerInput> inputs;
    bool is_live = false;
    int64_t malformed = 0;
    int64_t restarts = 0;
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
