#include "base/child_process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

namespace headroom {

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw file_error("make", "a pipe", errno);
  return {FileDescriptor(ends[0]), FileDescriptor(ends[1])};
}

ChildProcess::ChildProcess(const Texts& arguments, const std::vector<int>& descriptors,
                           const Texts& environment) {
  // Copies above the child's range keep one redirection from overwriting the source of the next.
  const int count = static_cast<int>(descriptors.size());
  std::vector<FileDescriptor> copies;
  for (const int descriptor : descriptors) {
    copies.emplace_back(fcntl(descriptor, F_DUPFD_CLOEXEC, count));
    if (!copies.back()) throw file_error("start", arguments.at(0), errno);
  }
  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (const std::string& argument : arguments) argv.push_back(const_cast<char*>(argument.c_str()));
  argv.push_back(nullptr);

  std::vector<char*> variables;
  for (const std::string& entry : environment)
    variables.push_back(const_cast<char*>(entry.c_str()));
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name(*entry, std::strcspn(*entry, "=") + 1);
    if (none_of(environment, [&](const std::string& own) { return own.starts_with(name); }))
      variables.push_back(*entry);
  }
  variables.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int n = 0; n < count; ++n) posix_spawn_file_actions_adddup2(&actions, copies[n].get(), n);
  const int error = posix_spawnp(&pid_, argv[0], &actions, nullptr, argv.data(), variables.data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw MachineError("cannot start {}: {}", arguments[0], std::generic_category().message(error));
  }
}

ChildProcess::~ChildProcess() {
  kill();
  wait();
}

void ChildProcess::kill() {
  if (!exit_) ::kill(pid_, SIGKILL);
}

std::optional<ChildExit> ChildProcess::poll() {
  if (!exit_) reap(WNOHANG);
  return exit_;
}

ChildExit ChildProcess::wait() {
  while (!exit_) reap(0);
  return *exit_;
}

void ChildProcess::wait_without_reaping() const {
  siginfo_t ignored{};
  while (waitid(P_PID, pid_, &ignored, WEXITED | WNOWAIT) != 0 && errno == EINTR) {
  }
}

void ChildProcess::reap(int flags) {
  int status = 0;
  rusage usage{};
  const pid_t reaped = wait4(pid_, &status, flags, &usage);
  if (reaped == 0 || (reaped < 0 && errno == EINTR)) return;
  exit_ = WIFSIGNALED(status) ? ChildExit{0, WTERMSIG(status)} : ChildExit{WEXITSTATUS(status), 0};
  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  exit_->user_s = seconds(usage.ru_utime);
  exit_->system_s = seconds(usage.ru_stime);
  exit_->peak_rss_mb = static_cast<double>(usage.ru_maxrss) * 1024 / 1e6;
}

std::string describe(ChildExit exit) {
  if (exit.signal == SIGKILL) return "was killed (SIGKILL), by someone or for lack of memory";
  return exit.signal != 0 ? fmt::format("crashed ({})", strsignal(exit.signal))
                          : fmt::format("exited with code {}", exit.code);
}

// Stack traces follow a crash's cause, and are of no use in a one-line message.
std::string last_output(std::string_view output) {
  Texts lines;
  for (const std::string& line : split(output, '\n')) {
    if (!trim(line).empty() && !line.starts_with("frame #"))
      lines.emplace_back(trim(line).substr(0, 300));
  }
  if (lines.size() > 2) lines.erase(lines.begin(), lines.end() - 2);
  return lines.empty() ? "" : "; its last output: " + join(lines, " ");
}

void ignore_interrupts() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) std::signal(number, SIG_IGN);
}

void become_supervised() {
  ignore_interrupts();
  std::signal(SIGPIPE, SIG_DFL);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // When memory runs out, the kernel should pick this process and leave the one that reports.
  std::ofstream("/proc/self/oom_score_adj") << 1000;
}

}  // namespace headroom
