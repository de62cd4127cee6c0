// Preloaded, it steps the wall clock by the seconds that the link STAND_IN_CLOCK points to.
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <ctime>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const auto result = static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  const char* link = std::getenv("STAND_IN_CLOCK");
  std::array<char, 32> step{};
  if (clock == CLOCK_REALTIME && link != nullptr &&
      readlink(link, step.data(), step.size() - 1) > 0)
    time->tv_sec += std::strtol(step.data(), nullptr, 10);
  return result;
}
