// Divides the time that a pipeline takes among named stages. The host does not wait for the GPU
// between them: a stage ends when both have got past it, which an event on the stream tells later.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "runtime/stream.h"

namespace headroom {

inline constexpr const char* upload_stage = "upload";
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
  explicit StageClock(const Stream& stream) : stream_(stream) {}
  StageClock(const StageClock&) = delete;
  StageClock& operator=(const StageClock&) = delete;
  ~StageClock();

  // A detailed clock tells a graph's copies from its compute.
  bool is_detailed = false;
  // This says that the laps since `restart` hold work that only a first run does.
  bool has_first_run_work = false;

  // Gives the time since the last lap or skip to this stage, but for `passed_on_ns` of it, which go
  // to the next.
  void lap(std::string_view stage, bool is_graph_run = false, int64_t passed_on_ns = 0);
  // Leaves the time since the last lap or skip out of every stage.
  void skip() { lap(""); }
  // Adds a lap that somebody else has timed.
  void add(std::string_view stage, int64_t duration_ns, bool is_graph_run);

  // Does work that belongs to no stage, such as loading, and keeps the time from before it.
  template <typename Work>
  void leave_out(const Work& work) {
    finish_device_work();
    const int64_t start_ns = now_ns();
    const bool was_paused = std::exchange(is_paused_, true);
    work();
    finish_device_work();
    is_paused_ = was_paused;
    if (!was_paused) left_out_ns_ += now_ns() - start_ns;
  }

  // Whoever enqueues work on the stream calls the first beforehand, and whoever has waited for the
  // stream calls the second.
  void begin_device_work();
  void end_device_work();
  // Waits for the stream, if it may have work.
  void finish_device_work();

  // Returns the time on a clock that stands still during work that is left out.
  int64_t counted_ns() const { return now_ns() - left_out_ns_; }

  // Forgets all laps, also those of a batch that ended in an error.
  void restart();
  const std::vector<Lap>& laps();

 private:
  // The stream has work from the start of a span to its end.
  struct Span {
    void* first_event = nullptr;
    int64_t start_ns = 0;
    int64_t end_ns = 0;
  };
  // The host ended a lap at `at_ns`. A lap that somebody else has timed has no such time.
  struct Mark {
    Lap lap;
    std::optional<int64_t> at_ns = {};
    void* event = nullptr;
    size_t span = 0;
  };

  void* record_event();

  const Stream& stream_;
  int64_t left_out_ns_ = 0;
  int64_t since_ns_ = now_ns();
  bool is_paused_ = false;
  bool is_device_busy_ = false;
  std::vector<Span> spans_;
  std::vector<Mark> marks_;
  std::vector<void*> events_;
  size_t events_used_ = 0;
  std::vector<Lap> laps_;
};

}  // namespace headroom
