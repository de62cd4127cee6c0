#include "measure/sample_log.h"

#include <sys/mman.h>

#include <algorithm>

namespace headroom {

int64_t pick_within(int64_t stretch, int64_t stride) {
  // SplitMix64's mixing steps.
  uint64_t bits = (static_cast<uint64_t>(stretch) + stride) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return static_cast<int64_t>((bits >> 32U) % stride);
}

std::shared_ptr<SampleLog> SampleLog::make() {
  void* zeros =
      mmap(nullptr, sizeof(SampleLog), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (zeros == MAP_FAILED) throw std::bad_alloc();
  return {static_cast<SampleLog*>(zeros), [](SampleLog* log) { munmap(log, sizeof(SampleLog)); }};
}

void SampleLog::add(int64_t start_ns, int64_t latency_ns, bool missed_deadline) {
  const int64_t index = count_.load(std::memory_order_relaxed);
  if (index == 0) {
    first_start_ns_ = start_ns;
    min_ns_ = latency_ns;
  }
  last_end_ns_ = start_ns + latency_ns;
  sum_ns_ += latency_ns;
  min_ns_ = std::min(min_ns_, latency_ns);
  max_ns_ = std::max(max_ns_, latency_ns);
  if (missed_deadline) ++misses_;

  if (index >> halvings_ == capacity) halve();
  const int64_t stretch = index >> halvings_;
  if (halvings_ == 0 || (index & (stride() - 1)) == pick_within(stretch, stride())) {
    samples_[stretch] = {start_ns, latency_ns};
    size_ = stretch + 1;
  }
  count_.store(index + 1, std::memory_order_release);
}

void SampleLog::halve() {
  for (int64_t i = 0; i < capacity / 2; ++i) {
    samples_[i] = samples_[2 * i + pick_within(i + halvings_ * capacity, 2)];
  }
  size_ = capacity / 2;
  ++halvings_;
}

}  // namespace headroom
