#pragma once

#include <cstdint>
#include <ctime>

namespace headroom {

// This reads CLOCK_MONOTONIC by name, since processes compare their readings.
inline int64_t now_ns() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

// Returns the time since 1970. It may step, so nothing is timed with it.
inline int64_t wall_clock_ns() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

constexpr double to_ms(int64_t ns) { return static_cast<double>(ns) / 1e6; }
constexpr double to_seconds(int64_t ns) { return static_cast<double>(ns) / 1e9; }
constexpr int64_t to_ns(double seconds) { return static_cast<int64_t>(seconds * 1e9); }

}  // namespace headroom
