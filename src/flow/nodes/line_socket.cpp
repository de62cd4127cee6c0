#include "flow/nodes/line_socket.h"

#include <poll.h>
#include <sys/socket.h>

namespace headroom::flow {

void LineSocket::wait_for(short event) const {
  constexpr int nap_ms = 20;
  for (pollfd wanted{socket_.get(), event, 0}; poll(&wanted, 1, on_wait_ ? nap_ms : -1) <= 0;) {
    if (on_wait_) on_wait_();
  }
}

void LineSocket::send(const Json& message, std::string_view bytes) {
  const std::string line = dump_json(message) + '\n';
  for (std::string_view rest : {std::string_view(line), bytes}) {
    while (!rest.empty()) {
      const ssize_t count =
          ::send(socket_.get(), rest.data(), rest.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
      if (count < 0 && errno != EAGAIN) return;
      if (count < 0) wait_for(POLLOUT);
      rest.remove_prefix(std::max<ssize_t>(count, 0));
    }
  }
}

bool LineSocket::read_more() {
  std::array<char, 65536> buffer;
  wait_for(POLLIN);
  const ssize_t count = recv(socket_.get(), buffer.data(), buffer.size(), 0);
  if (count > 0) unread_.append(buffer.data(), count);
  return count > 0;
}

std::optional<Json> LineSocket::receive() {
  constexpr size_t longest_line = 64 * mebibyte;
  size_t end = 0;
  for (size_t searched = 0; (end = unread_.find('\n', searched)) == std::string::npos;) {
    searched = unread_.size();
    if (searched > longest_line) throw MachineError("its answer is past the limit of 64 MiB");
    if (!read_more()) return {};
  }
  return parse_json(receive_bytes(end + 1).value(), "its answer");
}

std::optional<std::string> LineSocket::receive_bytes(size_t count) {
  unread_.reserve(count);
  while (unread_.size() < count) {
    if (!read_more()) return {};
  }
  std::string bytes = std::exchange(unread_, unread_.substr(count));
  bytes.resize(count);
  return bytes;
}

void LineSocket::close_sending() const { shutdown(socket_.get(), SHUT_WR); }

}  // namespace headroom::flow
