#include "core/channel.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace headroom {

SocketPair make_socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw file_error("make", "a socket", errno);
  return {FileDescriptor(ends[0]), FileDescriptor(ends[1])};
}

// A grandchild that kept the socket would hide this process's death.
Channel::Channel(FileDescriptor socket) : socket_(std::move(socket)) {
  fcntl(socket_.get(), F_SETFD, FD_CLOEXEC);
}

// Its length, and then CBOR, which carries bytes and NaN as they are.
bool Channel::send(const Json& message) {
  std::string bytes(sizeof(uint64_t), '\0');
  Json::to_cbor(message, bytes);
  const uint64_t length = bytes.size() - sizeof length;
  std::memcpy(bytes.data(), &length, sizeof length);

  const std::scoped_lock lock(sending_);
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    if (sent > 0) rest.remove_prefix(sent);
  }
  return true;
}

bool Channel::wait(double seconds) const {
  pollfd socket{socket_.get(), POLLIN, 0};
  return poll(&socket, 1, static_cast<int>(seconds * 1e3)) > 0;
}

bool Channel::fill(char* bytes, size_t count) const {
  for (size_t done = 0; done < count;) {
    const ssize_t got = recv(socket_.get(), bytes + done, count - done, 0);
    if (got == 0 || (got < 0 && errno != EINTR)) return false;
    if (got > 0) done += got;
  }
  return true;
}

std::optional<Json> Channel::receive() {
  uint64_t length = 0;
  if (!fill(reinterpret_cast<char*>(&length), sizeof length)) return {};
  std::string bytes(length, '\0');
  if (!fill(bytes.data(), length)) return {};
  return std::make_optional(Json::from_cbor(bytes));
}

void Channel::hang_up() { shutdown(socket_.get(), SHUT_WR); }

}  // namespace headroom
