#include "base/channel.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace headroom {
namespace {

struct Envelope {
  // Tells a message from something else that was printed into the stream.
  uint64_t mark;
  uint64_t byte_count;
  uint64_t text_size;
};

constexpr uint64_t envelope_mark = 0x6d6f6f7264616548;
constexpr uint64_t max_message_bytes = 2048 * mebibyte;

// After a call has failed.
bool may_try_again(const FileDescriptor& end, int16_t event, int timeout_ms) {
  pollfd awaited{end.get(), event, 0};
  return errno == EINTR || (errno == EAGAIN && poll(&awaited, 1, timeout_ms) != 0);
}

}  // namespace

Json pack_error(const Error& error) { return {{"code", error.code()}, {"message", error.what()}}; }
Error unpack_error(const Json& json) { return {json.at("code"), json.at("message")}; }

SocketPair make_socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw file_error("make", "a socket", errno);
  return {FileDescriptor(ends[0]), FileDescriptor(ends[1])};
}

// A grandchild that kept the socket would hide this process's death.
Channel::Channel(FileDescriptor input, FileDescriptor output)
    : input_(std::move(input)), output_(std::move(output)) {
  for (const int end : {input_.get(), output_.get()}) {
    fcntl(end, F_SETFD, FD_CLOEXEC);
    fcntl(end, F_SETFL, fcntl(end, F_GETFL) | O_NONBLOCK);
  }
}

Channel::Channel(const FileDescriptor& socket)
    : Channel(FileDescriptor(fcntl(socket.get(), F_DUPFD_CLOEXEC, 0)),
              FileDescriptor(fcntl(socket.get(), F_DUPFD_CLOEXEC, 0))) {}

void Channel::set_timeouts(std::optional<double> reading_s, std::optional<double> writing_s) {
  reading_ms_ = reading_s ? static_cast<int>(*reading_s * 1e3) : -1;
  writing_ms_ = writing_s ? static_cast<int>(*writing_s * 1e3) : -1;
}

bool Channel::write_fully(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t sent = write(output_.get(), bytes.data(), bytes.size());
    if (sent < 0 && !may_try_again(output_, POLLOUT, writing_ms_)) return false;
    if (sent > 0) bytes.remove_prefix(sent);
  }
  return true;
}

bool Channel::read_fully(void* target, size_t count) const {
  for (size_t done = 0; done < count;) {
    const ssize_t got = read(input_.get(), static_cast<char*>(target) + done, count - done);
    if (got == 0 || (got < 0 && !may_try_again(input_, POLLIN, reading_ms_))) return false;
    if (got > 0) done += got;
  }
  return true;
}

// The lengths, the bytes, and then CBOR, which carries paths and NaN as they are. A line feed ends
// it, since a scheduler may pass on whole lines only.
bool Channel::send(const Json& message, std::string_view bytes) {
  std::string text;
  Json::to_cbor(message, text);
  const Envelope envelope{envelope_mark, bytes.size(), text.size()};
  text += '\n';
  std::string start(reinterpret_cast<const char*>(&envelope), sizeof envelope);
  if (bytes.empty()) start += std::exchange(text, "");
  const std::scoped_lock lock(sending_);
  is_broken_ = is_broken_ || !write_fully(start) || !write_fully(bytes) || !write_fully(text);
  return !is_broken_;
}

bool Channel::wait(double seconds) const {
  pollfd end{input_.get(), POLLIN, 0};
  return poll(&end, 1, static_cast<int>(seconds * 1e3)) > 0;
}

std::optional<Json> Channel::receive() {
  Envelope envelope{};
  if (!read_fully(&envelope, sizeof envelope) || envelope.mark != envelope_mark ||
      std::max(envelope.byte_count, envelope.text_size) > max_message_bytes)
    return {};
  bytes_.resize(envelope.byte_count);
  std::string text(envelope.text_size + 1, '\0');
  if (!read_fully(bytes_.data(), bytes_.size()) || !read_fully(text.data(), text.size())) return {};
  text.pop_back();
  return std::make_optional(Json::from_cbor(text));
}

void Channel::close_sending() { shutdown(output_.get(), SHUT_WR); }

}  // namespace headroom
