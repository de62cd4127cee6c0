// Messages between two of Headroom's processes.
#pragma once

#include <mutex>
#include <optional>

#include "core/files.h"
#include "core/json.h"

namespace headroom {

struct SocketPair {
  FileDescriptor ours;
  FileDescriptor theirs;
};

SocketPair make_socket_pair();

// Any thread may send, and one receives.
class Channel {
 public:
  explicit Channel(FileDescriptor socket);

  // False if the other end is gone.
  bool send(const Json& message);
  // Whether `receive` would return at once.
  bool wait(double seconds) const;
  // Empty once the other end is gone.
  std::optional<Json> receive();
  // The other end then receives no more, and may still send.
  void hang_up();

 private:
  bool fill(char* bytes, size_t count) const;

  FileDescriptor socket_;
  std::mutex sending_;
};

}  // namespace headroom
