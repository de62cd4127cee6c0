// A decoder passes over a score of NaN, and would report that it found nothing. So the outputs of
// every graph are looked through, on the host or on the GPU, wherever they lie.
#pragma once

#include "runtime/runner.h"

namespace headroom {

class NanWatch {
 public:
  explicit NanWatch(Runner& runner) : runner_(runner) {}

  // `main_rows` is the main graph's batch if each row of its outputs is one sample's, and else 0.
  // Unless it `reads_all`, only some values of a large output on the host are read.
  void begin_batch(size_t samples, int64_t main_rows, bool reads_all);
  void look(const Graph& graph, const Tensors& outputs);

  // These two may be asked once the batch has ended.
  bool saw_nan(size_t sample) const;
  // Returns whether every output was on the GPU, where all its values were found to be finite.
  bool saw_all_finite() const;

 private:
  void look_on_host(const Tensor& output, bool by_rows, bool reads_all);
  const int* gpu_flags() const;

  Runner& runner_;
  std::vector<bool> saw_nan_;
  int64_t main_rows_ = 0;
  bool reads_all_ = false;
  bool saw_host_output_ = false;
  int64_t batch_count_ = 0;
  // These say that there was infinity, NaN for all samples, and NaN in each row.
  GpuQueue::Buffer gpu_flags_;
};

}  // namespace headroom
