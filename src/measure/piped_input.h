// A pipe can be read only once, and a program that finds its input empty ends in a plausible time.
#pragma once

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace headroom {

// Holds the state of standard input. It never changes unless that is a pipe.
struct PipedInput {
  int waiting_bytes = 0;
  bool is_closed = false;

  bool operator==(const PipedInput&) const = default;

  static PipedInput now() {
    PipedInput input;
    if (struct stat status{}; fstat(STDIN_FILENO, &status) != 0 || !S_ISFIFO(status.st_mode))
      return input;
    pollfd watched{STDIN_FILENO, POLLIN, 0};
    input.is_closed = poll(&watched, 1, 0) > 0 && (watched.revents & POLLHUP) != 0;
    ioctl(STDIN_FILENO, FIONREAD, &input.waiting_bytes);
    return input;
  }
};

}  // namespace headroom
