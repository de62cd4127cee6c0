// Services follow the convention of ROS 2's Fast DDS layer: a reply names the request that it
// answers as its related sample, and a request names the reader that waits for the reply.
#pragma once

#include <functional>
#include <thread>

#include "flow/ros/cdr.h"
#include "flow/ros/node.h"

namespace headroom::ros {

// A Server answers on a thread of its own, until it is destroyed.
class Server {
 public:
  using Answer = std::function<void(Reader& request, Writer& response)>;
  // This is told why a request got no reply.
  using Complain = std::function<void(const std::string&)>;

  Server(Node& node, const std::string& service, const std::string& type, Answer answer,
         Complain complain);

 private:
  void reply(const HeadroomSample& request) const;

  ServiceEnds ends_;
  Answer answer_;
  std::jthread thread_;
};

class Client {
 public:
  struct Reply {
    int64_t request = 0;
    // These bytes last until the next `receive`.
    std::string_view bytes;
  };

  Client(Node& node, const std::string& service, const std::string& type)
      : ends_(node.open_service(service, type, false)) {}

  const std::string& name() const { return ends_.writer.name(); }
  bool has_server() const { return ends_.writer.is_matched() && ends_.reader.is_matched(); }
  // Returns the request's number.
  int64_t send(std::string_view request) const;
  std::optional<Reply> receive(double timeout_s) const;

 private:
  ServiceEnds ends_;
};

}  // namespace headroom::ros
