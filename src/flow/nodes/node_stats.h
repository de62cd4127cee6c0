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
  // So many frames shared the work on the node's own thread.
  int64_t batch = 1;
  // A sink that takes results leaves plain frames, which come at once, out of its latency.
  bool counts_latency = true;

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
  // A source sets this when it is lost, and a sink when it cannot write. Its next frame clears it.
  std::atomic<bool> is_lost = false;
  // A source of video names what decoded its last frame.
  std::atomic<const char*> decoder = nullptr;
  // This is when the source ended, or 0.
  std::atomic<int64_t> ended_ns = 0;

  void add_wait(int64_t duration_ns);
  // Counts a frame that the node has finished at this moment.
  void add_frame(const Frame& frame, size_t input, const StageTimes& times, Count objects = {});
  void add_dropped(size_t input, int64_t count = 1);
  // Counts time that went into a frame with no result.
  void add_wasted(int64_t duration_ns);
  void reset();

  // A fault lasts until it is ended or the node finishes a frame, and shows for long enough that a
  // supervisor that asks once a second sees it.
  void begin_fault(const std::string& why, double least_shown_s = 1.5);
  void end_fault();
  // Returns that fault, or that a live source has fallen silent.
  Text fault(bool is_source) const;
  // Returns how long a frame may take before the node counts as hung, or nothing before its first.
  Count patience_ns() const;
  DurationCounts latencies() const;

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
    double batches = 0;
    std::array<int64_t, 2> busy_ns = {};
    DurationCounts waits;
    DurationCounts work;
    DurationCounts latencies;
    std::vector<std::pair<std::string, DurationCounts>> stages;
  };

  mutable std::mutex mutex_;
  Counts counts_;
  std::string fault_;
  int64_t fault_shown_until_ns_ = 0;
  bool has_fault_ = false;
};

}  // namespace headroom::flow
