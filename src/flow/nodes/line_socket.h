// A user's node is spoken to in lines of JSON, which any language can read. The bytes of an array
// follow their line.
#pragma once

#include <functional>

#include "base/files.h"
#include "base/json.h"

namespace headroom::flow {

inline constexpr int user_node_fd = 3;

class LineSocket {
 public:
  // `on_wait` is called many times a second while nothing moves, and may throw to give up.
  explicit LineSocket(FileDescriptor socket, std::function<void()> on_wait = {})
      : socket_(std::move(socket)), on_wait_(std::move(on_wait)) {}

  // Nothing happens if the other end is gone.
  void send(const Json& message, std::string_view bytes = {});
  // These return nothing if the other end is gone.
  std::optional<Json> receive();
  std::optional<std::string> receive_bytes(size_t count);
  void close_sending() const;

 private:
  void wait_for(short event) const;
  bool read_more();

  FileDescriptor socket_;
  std::function<void()> on_wait_;
  std::string unread_;
};

}  // namespace headroom::flow
