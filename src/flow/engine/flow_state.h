// FlowState holds what the engine knows of a running flow as a whole. Any thread may use it.
#pragma once

#include "flow/engine/frame_gallery.h"
#include "flow/engine/plan.h"
#include "flow/engine/shared_frames.h"
#include "flow/nodes/gpu_gate.h"
#include "measure/sample_log.h"

namespace headroom::flow {

class FlowState {
 public:
  // `samples` gets each frame's latency, as FrameLatencies defines it.
  FlowState(Plan whole, FlowContext& shared, SampleLog& samples)
      : plan(std::move(whole)), context(shared), samples_(samples) {}

  const Plan plan;
  FlowContext& context;
  GpuGate gate;
  SharedFrames shared_frames;
  FrameGallery gallery{static_cast<size_t>(plan.report_frames)};
  // This is the time of the first frame that counts, or 0 until there is one.
  std::atomic<int64_t> start_ns = 0;
  // This counts the sources whose models are still warming up.
  std::atomic<int> warmups = 0;
  // This counts the frames that some model has still to finish.
  std::atomic<int64_t> frames_in_flight = 0;
  std::atomic<bool> is_live = false;

  // The first reason and the first failure are kept. A failure also stops the flow.
  void note_end(const std::string& reason);
  void fail(const std::string& node, const Error& error);
  Text end_reason() const;
  std::optional<Error> failure() const;
  // Runs a node's work, and makes whatever it throws the flow's failure.
  void guard(const std::string& node, const std::function<void()>& work);

  // Returns false, and stops the flow, if its duration has passed since `since_ns`.
  bool check_time(int64_t since_ns);

  void add_latency(int64_t captured_ns, int64_t duration_ns);
  // Returns the latencies that were added since the last call.
  Durations take_latencies();

 private:
  mutable std::mutex mutex_;
  SampleLog& samples_;
  DurationCounts latencies_;
  Text end_reason_;
  std::optional<Error> failure_;
};

}  // namespace headroom::flow
