#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/installation.h"
#include "base/text.h"

namespace headroom {

struct Pipe {
  FileDescriptor read_end;
  FileDescriptor write_end;
};

Pipe make_pipe();

struct ChildExit {
  int code = 0;
  int signal = 0;  // This is 0 if it exited by itself.
  // These include the children that it waited for.
  double user_s = 0;
  double system_s = 0;
  double peak_rss_mb = 0;

  bool succeeded() const { return code == 0 && signal == 0; }
};

// The child is started with no shell in between. It is killed if it still runs at the end of the
// scope.
class ChildProcess {
 public:
  // descriptors[n] becomes the child's file descriptor n. `environment` has NAME=VALUE entries that
  // add to or replace this process's.
  ChildProcess(const Texts& arguments, const std::vector<int>& descriptors,
               const Texts& environment = {});
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  pid_t pid() const { return pid_; }
  void kill();
  // Returns nothing while the child runs.
  std::optional<ChildExit> poll();
  ChildExit wait();
  // Its process ID stays its own until `wait`, so another thread may still signal it.
  void wait_without_reaping() const;

 private:
  void reap(int flags);

  pid_t pid_ = 0;
  std::optional<ChildExit> exit_;
};

// Returns the end of a sentence, such as "crashed (Aborted)".
std::string describe(ChildExit exit);
// Returns the end of what a child printed, to follow a message: "; its last output: ...", or "".
std::string last_output(std::string_view output);

// A child calls this if its parent takes Ctrl-C and tells it what to do.
void ignore_interrupts();

// A child calls this first. Its parent then takes Ctrl-C and ends it, and if the parent dies, so
// does it.
void become_supervised();

}  // namespace headroom
