#include "measure/nan_watch.h"

#include <cmath>

#include "tasks/pipeline.h"

namespace headroom {
namespace {

enum GpuFlag : uint8_t { infinity_flag, shared_nan_flag, first_row_flag };

// Reading all of a large output would slow a live model, so each batch starts one value further on.
bool holds_nan(const Tensor& output, int64_t first, int64_t count, bool is_live, int64_t turn) {
  constexpr int64_t most_read_whole = 1 << 16;
  constexpr int64_t most_picked = 2048;
  // An odd step visits every channel of a tensor whose sides are even.
  const int64_t step = is_live && count > most_read_whole ? (count / most_picked) | 1 : 1;
  if (step == 1 && output.type == DataType::float32)
    return has_nan({floats_of(output) + first, static_cast<size_t>(count)});
  for (int64_t i = turn % step; i < count; i += step) {
    if (std::isnan(output.get(first + i))) return true;
  }
  return false;
}

}  // namespace

void NanWatch::begin_batch(size_t samples, int64_t main_rows, bool reads_all) {
  saw_nan_.assign(samples, false);
  main_rows_ = main_rows;
  reads_all_ = reads_all;
  saw_host_output_ = false;
  gpu_flags_.reset();
  ++batch_count_;
}

void NanWatch::look_on_host(const Tensor& output, bool by_rows, bool reads_all) {
  const int64_t length = by_rows ? output.size() / main_rows_ : output.size();
  for (int64_t row = 0; row < (by_rows ? std::ssize(saw_nan_) : 1); ++row) {
    if (!holds_nan(output, row * length, length, !reads_all, batch_count_)) continue;
    if (by_rows) saw_nan_[row] = true;
    if (!by_rows) saw_nan_.assign(saw_nan_.size(), true);
  }
}

void NanWatch::look(const Graph& graph, const Tensors& outputs) {
  HeadroomNumberCheck check{};
  int count = 0;
  int64_t largest = 0;
  const auto launch = [&] {
    constexpr int64_t values_for_a_thread = 16;
    runner_.gpu_kernels()->launch(check, grid_for(largest / values_for_a_thread + 1, count));
    count = 0;
  };
  for (const Tensor& output : outputs) {
    if (saw_nan_.empty() || !is_floating(output.type) || output.size() == 0) continue;
    const bool by_rows =
        graph.name() == main_graph && !output.shape.empty() && output.shape[0] == main_rows_;
    if (!is_on_gpu(output)) {
      saw_host_output_ = true;
      look_on_host(output, by_rows, false);
      if (reads_all_) runner_.clock().leave_out([&] { look_on_host(output, by_rows, true); });
      continue;
    }
    if (!gpu_flags_) {
      const size_t bytes = (first_row_flag + main_rows_) * sizeof(int);
      gpu_flags_ = runner_.gpu_kernels()->mapped_buffer(bytes);
      std::fill_n(*gpu_flags_, bytes, std::byte{0});
    }
    auto* flags = reinterpret_cast<int*>(*gpu_flags_);
    const auto size = static_cast<unsigned>(output.size());
    check.infinity_flag = flags + infinity_flag;
    check.tensors[count++] = {output.data, static_cast<int>(output.type), size,
                              by_rows ? size / static_cast<unsigned>(main_rows_) : size,
                              flags + (by_rows ? first_row_flag : shared_nan_flag)};
    largest = std::max(largest, output.size());
    if (count == HEADROOM_MAX_CHECKED) launch();
  }
  if (count > 0) launch();
}

const int* NanWatch::gpu_flags() const {
  return gpu_flags_ ? reinterpret_cast<const int*>(*gpu_flags_) : nullptr;
}

bool NanWatch::saw_nan(size_t sample) const {
  const int* flags = gpu_flags();
  return saw_nan_.at(sample) ||
         (flags != nullptr &&
          (flags[shared_nan_flag] != 0 || (main_rows_ > 0 && flags[first_row_flag + sample] != 0)));
}

bool NanWatch::saw_all_finite() const {
  const int* flags = gpu_flags();
  return flags != nullptr && !saw_host_output_ &&
         std::all_of(flags, flags + first_row_flag + main_rows_, std::logical_not());
}

}  // namespace headroom
