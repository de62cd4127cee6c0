// Starts and stops a user's server, and finds the processes of one that runs.
#pragma once

#include "base/child_process.h"
#include "record/values.h"

namespace headroom {

// Returns the process and all that it has started.
std::vector<pid_t> process_tree(pid_t root);

struct Listener {
  pid_t process = 0;
  // It hands the connections on to another machine, as ssh does.
  bool is_tunnel = false;
};

// Returns the process that listens on this TCP port, if this user may see it.
std::optional<Listener> find_listener(int64_t port);

class ServerProcess {
 public:
  explicit ServerProcess(const Texts& command);
  ServerProcess(const ServerProcess&) = delete;
  ServerProcess& operator=(const ServerProcess&) = delete;
  // Asks it to end, and then kills whatever is left of it and of its children.
  ~ServerProcess();

  pid_t pid() const { return child_.pid(); }
  // Throws if it has ended, with the end of what it printed.
  void check_alive();
  // Returns the first megabytes of what it printed.
  std::string first_output() const;

 private:
  std::string name_;
  TemporaryFolder folder_;
  FileDescriptor output_;
  ChildProcess child_;
};

}  // namespace headroom
