#include "app/remote/host_connection.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <csignal>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/json_fields.h"
#include "base/output_tail.h"

namespace headroom {
namespace {

constexpr size_t max_waiting_messages = 16;
// Each costs the target some work in sshd while it measures.
constexpr double update_pause_s = 0.5;
// For the work to stop, its result to be saved, and a power mode to be restored.
constexpr std::chrono::seconds grace(90);

FileDescriptor private_copy(int descriptor) {
  return FileDescriptor(fcntl(descriptor, F_DUPFD_CLOEXEC, 3));
}

}  // namespace

HostConnection::HostConnection(double patience_s)
    : channel_(private_copy(STDIN_FILENO), private_copy(STDOUT_FILENO)),
      heartbeat_(patience_s, [this] {
        if (is_busy_) channel_.send({{"alive", true}});
      }) {
  channel_.set_timeouts(patience_s, patience_s);
  // So that signals reach all that it starts, and nothing else.
  setpgid(0, 0);
  dup2(open_file("/dev/null", O_RDONLY).get(), STDIN_FILENO);
  dup2(output_.write_end.get(), STDOUT_FILENO);
  fcntl(output_.read_end.get(), F_SETFL, O_NONBLOCK);
  std::thread([this] { listen(); }).detach();
  std::thread([this] {
    for (pollfd printed{output_.read_end.get(), POLLIN, 0};; poll(&printed, 1, -1))
      forward_output();
  }).detach();
}

void HostConnection::forward_output() {
  const std::scoped_lock lock(forwarding_);
  std::string text;
  drain(output_.read_end, text);
  if (!text.empty()) channel_.send({{"output", true}}, text);
}

void HostConnection::interrupt() {
  if (interrupting_signal() != 0) return;
  kill(0, SIGINT);
  // Another thread may take the signal, and a second one would end the process.
  while (interrupting_signal() == 0) std::this_thread::yield();
}

void HostConnection::listen() {
  while (std::optional<Json> message = channel_.receive()) {
    if (message->contains("interrupt")) interrupt();
    if (message->contains("interrupt") || message->contains("alive")) continue;
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return messages_.size() < max_waiting_messages; });
    messages_.push_back({*std::move(message), channel_.bytes()});
    changed_.notify_all();
  }
  {
    const std::scoped_lock lock(mutex_);
    is_cut_ = true;
    changed_.notify_all();
  }
  if (is_busy_) interrupt();
  std::this_thread::sleep_for(grace);
  kill(0, SIGKILL);
}

std::optional<HostConnection::Message> HostConnection::next() {
  std::unique_lock lock(mutex_);
  is_busy_ = false;
  // After Ctrl-C the host still fetches what there is. After a scheduler's signal it may not.
  while (!changed_.wait_for(lock, std::chrono::seconds(5),
                            [&] { return is_cut_ || !messages_.empty(); })) {
    if (interrupting_signal() != 0) return {};
  }
  if (is_cut_) return {};
  is_busy_ = true;
  Message incoming = std::move(messages_.front());
  messages_.pop_front();
  changed_.notify_all();
  return incoming;
}

bool HostConnection::send(const Json& message, std::string_view bytes) {
  forward_output();
  return !is_cut_ && channel_.send(message, bytes);
}

void HostConnection::update(std::string_view activity, std::optional<double> fraction) {
  if (now_ns() - updated_ns_ < to_ns(update_pause_s)) return;
  updated_ns_ = now_ns();
  send({{"activity", activity}, {"fraction", fields::encode(fraction)}});
}

void HostConnection::note(std::string_view message) { send({{"note", message}}); }

}  // namespace headroom
