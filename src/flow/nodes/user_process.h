// A UserProcess runs a user's node, and passes on what that prints.
#pragma once

#include "base/channel.h"
#include "base/child_process.h"
#include "flow/nodes/line_socket.h"
#include "flow/nodes/node.h"

namespace headroom::flow {

class UserProcess {
 public:
  // Returns once the node is ready. Throws an InputError if its code refuses to start.
  UserProcess(const NodeSetup& setup, const Texts& command, const Json& arguments)
      : UserProcess(setup, command, arguments, make_socket_pair()) {}

  pid_t pid() const { return child_.pid(); }
  // Returns the node's outputs. An InputError says that its code failed on this frame. After any
  // other error, such as a crash or a hang, the process is of no more use.
  Json process(const Json& frame, const Values& arrays);
  // Gives the node some time to end in good order.
  void finish();

 private:
  UserProcess(const NodeSetup& setup, const Texts& command, const Json& arguments,
              SocketPair sockets);
  Json receive();
  void pass_output_on();
  void check_patience();

  const NodeSetup& setup_;
  double timeout_s_ = setup_.parameters.get<double>("timeout");
  // Nothing is timed while the node starts.
  Count asked_ns_;
  Pipe output_ = make_pipe();
  std::string unfinished_line_;
  LineSocket socket_;
  ChildProcess child_;
};

}  // namespace headroom::flow
