// A RemoteShell is a POSIX shell on another machine, which is all that Headroom expects to find
// there.
#pragma once

#include "app/remote/address.h"
#include "base/channel.h"
#include "base/child_process.h"
#include "base/progress.h"
#include "hardware/platform/system_files.h"
#include "optimize/machine.h"

namespace headroom {

// Returns how long either end bears the other's silence: HEADROOM_TARGET_TIMEOUT, or 30 seconds.
double target_patience_s();

class RemoteShell {
 public:
  // Returns once the shell answers.
  RemoteShell(const Address& address, Progress& progress);
  RemoteShell(const RemoteShell&) = delete;
  RemoteShell& operator=(const RemoteShell&) = delete;
  ~RemoteShell();

  struct Reply {
    bool succeeded;
    std::string output;
  };
  // Runs a script, which must be fixed text. All that varies goes in `arguments`, which it sees as
  // "$1" and on.
  Reply attempt(const char* script, const Texts& arguments = {});
  // Runs a script and returns its output, or fails with "cannot PURPOSE".
  std::string run(std::string_view purpose, const char* script, const Texts& arguments = {});
  void upload(const fs::path& file, const fs::path& destination);
  // Replaces the shell by a program, and returns the socket that is its standard input and output.
  const FileDescriptor& become(const Texts& command);

  const std::string& name() const { return name_; }
  // Returns what has been printed on standard error since the last call.
  std::string read_errors();
  // Ends the shell, and returns an error with the last words of ssh or of what ran there.
  MachineLost lost(std::string_view what);

 private:
  void write(std::string_view bytes);
  void start(const char* script, const Texts& arguments);
  Reply await_reply(std::optional<double> patience_s);

  std::string name_;
  // This ends each reply. Nothing that a machine prints by itself holds it.
  std::string mark_;
  FileDescriptor socket_;
  FileDescriptor errors_;
  off_t errors_read_ = 0;
  std::optional<ChildProcess> process_;
  bool has_answered_ = false;
};

// Returns the path on the target of a build of this very source, since the two ends share no
// versioned protocol. It is copied there once, unless one is installed.
std::string deploy(RemoteShell& shell, Progress& progress);

// Copies into `root` all of /sys, /proc and /etc that `reader` asks for. What it asks depends on
// what it has found, so it is called until it asks nothing new. Nothing is written on the other
// machine.
void copy_system_files(RemoteShell& shell, const fs::path& root,
                       const std::function<void(const SystemFiles&)>& reader);

}  // namespace headroom
