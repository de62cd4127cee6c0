#pragma once

#include "measure/timing_loop.h"
#include "runtime/runner.h"

namespace headroom {

// Runs a model's main graph again and again on the same inputs, for the timing loop.
class GraphWorkload final : public Workload {
 public:
  // Puts the inputs on the device. With `with_copies`, each run copies them and the outputs again.
  GraphWorkload(Runner& runner, Tensors inputs, bool with_copies)
      : session_(runner.graph().session()),
        stream_(runner.stream()),
        inputs_(std::move(inputs)),
        with_copies_(with_copies) {
    session_.set_inputs(inputs_);
    stream_.synchronize();
  }

  void run() override {
    if (with_copies_) {
      infer(session_, inputs_);
      return;
    }
    session_.enqueue();
    stream_.synchronize();
  }

  int64_t overhead_ns() const override { return session_.overhead_ns(); }

 private:
  Session& session_;
  const Stream& stream_;
  Tensors inputs_;
  bool with_copies_;
};

}  // namespace headroom
