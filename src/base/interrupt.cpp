#include "base/interrupt.h"

#include <atomic>
#include <csignal>
#include <utility>

#include "base/error.h"
#include "base/interrupt_scope.h"

namespace headroom {
namespace {

// A signal handler has nowhere else to write.
std::atomic<int> caught_signal{0};
thread_local InterruptScope* interrupt_scope = nullptr;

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

int interrupting_signal() {
  return interrupt_scope != nullptr && interrupt_scope->is_interrupted() ? SIGINT
                                                                         : caught_signal.load();
}

void throw_if_interrupted() {
  if (interrupting_signal() != 0) throw Error(ExitCode::interrupted, "interrupted");
}

InterruptScope::InterruptScope(const std::function<bool()>& is_cancelled)
    : is_cancelled_(is_cancelled), outer_(std::exchange(interrupt_scope, this)) {}

InterruptScope::~InterruptScope() { interrupt_scope = outer_; }

// The answer may have to wait for a lock of the program's, so the question is a rare one.
bool InterruptScope::is_interrupted() {
  if (is_interrupted_ || !is_cancelled_ || now_ns() - asked_ns_ < to_ns(0.05))
    return is_interrupted_;
  is_interrupted_ = is_cancelled_();
  asked_ns_ = now_ns();
  return is_interrupted_;
}

}  // namespace headroom
