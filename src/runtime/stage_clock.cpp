#include "runtime/stage_clock.h"

#include <algorithm>

#include "base/cuda.h"

namespace headroom {

StageClock::~StageClock() {
  for (void* event : events_) cuda_queue_api().destroy_event(event);
}

void* StageClock::record_event() {
  if (events_used_ == events_.size()) events_.push_back(nullptr);
  call_plugin(cuda_queue_api().record_event, stream_.native(), &events_[events_used_]);
  return events_[events_used_++];
}

void StageClock::lap(std::string_view stage, bool is_graph_run, int64_t passed_on_ns) {
  if (is_paused_) return;
  void* event = is_device_busy_ ? record_event() : nullptr;
  marks_.push_back({{std::string(stage), 0, is_graph_run},
                    counted_ns() - passed_on_ns,
                    event,
                    spans_.size() - 1});
}

void StageClock::add(std::string_view stage, int64_t duration_ns, bool is_graph_run) {
  if (!is_paused_) marks_.push_back({{std::string(stage), duration_ns, is_graph_run}});
}

void StageClock::begin_device_work() {
  if (!stream_.device().is_cuda() || std::exchange(is_device_busy_, true) || is_paused_) return;
  // An idle stream reaches this event at once, which ties the GPU's clock to the host's.
  void* event = record_event();
  spans_.push_back({event, counted_ns()});
}

void StageClock::end_device_work() {
  if (std::exchange(is_device_busy_, false) && !is_paused_) spans_.back().end_ns = counted_ns();
}

void StageClock::finish_device_work() {
  if (is_device_busy_) stream_.synchronize();
  end_device_work();
}

void StageClock::restart() {
  finish_device_work();
  is_paused_ = has_first_run_work = false;
  spans_.clear();
  marks_.clear();
  laps_.clear();
  events_used_ = 0;
  since_ns_ = counted_ns();
}

const std::vector<Lap>& StageClock::laps() {
  finish_device_work();
  for (auto& [lap, at_ns, event, span] : marks_) {
    if (at_ns) {
      int64_t end_ns = std::max(*at_ns, since_ns_);
      if (event != nullptr) {
        float ms = 0;
        call_plugin(cuda_queue_api().elapsed_ms, spans_[span].first_event, event, &ms);
        const int64_t reached_ns = spans_[span].start_ns + to_ns(ms / 1e3);
        end_ns = std::max(end_ns, std::min(reached_ns, spans_[span].end_ns));
      }
      lap.duration_ns = end_ns - std::exchange(since_ns_, end_ns);
    }
    if (!lap.stage.empty()) laps_.push_back(std::move(lap));
  }
  marks_.clear();
  return laps_;
}

}  // namespace headroom
