#pragma once

#include "measure/job.h"
#include "measure/timing_loop.h"
#include "runtime/output_checks.h"

namespace headroom {

// Gives a side graph's inputs its names, and those on the host its types.
void conform_inputs(const std::string& graph, const std::vector<TensorSpec>& declared,
                    Tensors& inputs);
// Whether outputs can go into another graph as they lie.
bool can_pass_on(const Tensors& outputs);

// One copy of a job's model on a stream of its own. It stays on the thread that made it, because
// runtimes keep captured graphs by thread.
class Lane final : public Workload {
 public:
  explicit Lane(const Job& job, int priority = 0);

  void load();
  Session& session() { return *session_; }
  // Loaded on first use, so that only the process that times the stages holds it.
  Session& side_graph(const std::string& name);
  // Whether outputs can go from the main graph to the others without leaving a GPU.
  bool shares_device_memory() const;
  const Stream& stream() const { return stream_; }

  // Captures a CUDA graph. If that fails, it loads the model afresh and returns why.
  Text capture(const Reference& reference);
  // Puts the inputs on the device, for `run`.
  void hold(const Tensors& inputs);
  void run() override;
  int64_t overhead_ns() const override { return session_->overhead_ns(); }

 private:
  const Job& job_;
  Stream stream_;
  Stream host_stream_{Device()};
  std::unique_ptr<Session> session_;
  std::map<std::string, std::unique_ptr<Session>> side_graphs_;
  Tensors inputs_;
  bool with_copies_;
};

}  // namespace headroom
