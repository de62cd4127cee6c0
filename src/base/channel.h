// A channel carries messages between two of Headroom's processes.
#pragma once

#include <mutex>
#include <optional>

#include "base/files.h"
#include "base/json.h"

namespace headroom {

struct SocketPair {
  FileDescriptor ours;
  FileDescriptor theirs;
};

SocketPair make_socket_pair();

Json pack_error(const Error& error);
Error unpack_error(const Json& json);

// Any thread may send, and one receives. SIGPIPE must be ignored, or may end the process.
class Channel {
 public:
  // The channel keeps copies of the socket, so the caller may close its own.
  explicit Channel(const FileDescriptor& socket);
  Channel(FileDescriptor input, FileDescriptor output);

  // The other end counts as gone once it has given, or taken, no byte for that long.
  void set_timeouts(std::optional<double> reading_s, std::optional<double> writing_s);

  // Returns false if the other end is gone. `bytes` travel beside the message, with no encoding.
  bool send(const Json& message, std::string_view bytes = {});
  // Waits at most this long, and returns whether `receive` would find something.
  bool wait(double seconds) const;
  // Returns nothing once the other end is gone.
  std::optional<Json> receive();
  // Returns the bytes that came with the last message.
  const std::string& bytes() const { return bytes_; }
  // This needs a socket. The other end then receives no more, and may still send.
  void close_sending();

 private:
  bool read_fully(void* target, size_t count) const;
  bool write_fully(std::string_view bytes) const;

  FileDescriptor input_;
  FileDescriptor output_;
  int reading_ms_ = -1;
  int writing_ms_ = -1;
  std::mutex sending_;
  bool is_broken_ = false;
  std::string bytes_;
};

}  // namespace headroom
