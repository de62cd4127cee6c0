// A HostConnection is an agent's end of the conversation. It listens also while the agent works.
#pragma once

#include <atomic>
#include <deque>

#include "app/remote/heartbeat.h"
#include "base/channel.h"
#include "base/child_process.h"
#include "base/progress.h"

namespace headroom {

class HostConnection final : public Progress {
 public:
  // Takes standard input and output over. What is then printed there goes to the host as messages.
  explicit HostConnection(double patience_s);

  struct Message {
    Json message;
    std::string bytes;
  };
  // Waits for the next message. Returns nothing once the host is gone, or once the agent was told
  // to stop and has been idle since.
  std::optional<Message> next();
  // Sends the message after all that was printed before it. Returns false if the host is gone.
  bool send(const Json& message, std::string_view bytes = {});

  void update(std::string_view activity, std::optional<double> fraction) override;
  void note(std::string_view message) override;

 private:
  void listen();
  // Interrupts the agent's process group once, as Ctrl-C in a terminal does.
  void interrupt();
  void forward_output();

  Channel channel_;
  Pipe output_ = make_pipe();
  std::mutex forwarding_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Message> messages_;
  std::atomic<bool> is_busy_ = false;
  std::atomic<bool> is_cut_ = false;
  int64_t updated_ns_ = 0;
  Heartbeat heartbeat_;
};

}  // namespace headroom
