#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <span>

namespace headroom {

struct LatencySample {
  int64_t start_ns;
  int64_t latency_ns;
};

// Keeps latencies in a fixed block of memory with no pointers, which the measuring process shares
// with its supervisor: whatever kills the one, the other still has every sample. All zeros is an
// empty log.
//
// Count, sum and extremes are exact. Past `capacity`, one sample is kept from each stretch of 2, 4,
// ... in a row, picked at random so that a periodic stall cannot hide between the picks.
class SampleLog {
 public:
  static constexpr int64_t capacity = 1 << 17;

  // Makes a log that is not shared. Its pages take no memory until they are filled.
  static std::shared_ptr<SampleLog> make();

  void add(int64_t start_ns, int64_t latency_ns, bool missed_deadline = false);

  // This is the one member that may be read while another process adds.
  int64_t count() const { return count_.load(std::memory_order_acquire); }
  std::span<const LatencySample> kept() const {
    return {samples_.data(), static_cast<size_t>(size_)};
  }
  // Returns how many samples each kept one stands for.
  int64_t stride() const { return int64_t{1} << halvings_; }

  int64_t sum_ns() const { return sum_ns_; }
  int64_t min_ns() const { return min_ns_; }
  int64_t max_ns() const { return max_ns_; }
  int64_t misses() const { return misses_; }
  int64_t first_start_ns() const { return first_start_ns_; }
  int64_t last_end_ns() const { return last_end_ns_; }

 private:
  void halve();

  std::atomic<int64_t> count_;
  int64_t size_;
  int64_t halvings_;
  int64_t sum_ns_;
  int64_t min_ns_;
  int64_t max_ns_;
  int64_t misses_;
  int64_t first_start_ns_;
  int64_t last_end_ns_;
  std::array<LatencySample, capacity> samples_;
};

// Returns an index below `stride` that looks random, and is the same for the same `stretch`.
int64_t pick_within(int64_t stretch, int64_t stride);

}  // namespace headroom
