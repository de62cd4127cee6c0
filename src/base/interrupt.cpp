#include "base/interrupt.h"

#include <atomic>
#include <csignal>

#include "base/error.h"

namespace headroom {
namespace {

// A signal handler has nowhere else to write.
std::atomic<int> caught_signal{0};

}  // namespace

void catch_interrupts() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (number == SIGHUP && action.sa_handler == SIG_IGN) continue;  // Under nohup.
    action.sa_handler = [](int caught) { caught_signal = caught; };
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    sigaction(number, &action, nullptr);
  }
  // A closed pipe or a file size limit is then an error from write(), not a silent death.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

int interrupting_signal() { return caught_signal; }

void throw_if_interrupted() {
  if (caught_signal != 0) throw Error(ExitCode::interrupted, "interrupted");
}

}  // namespace headroom
