// This is the viewer's web server. The page asks for each frame when it has drawn the last, so a
// slow browser only sees fewer.
#pragma once

#include <thread>

#include "base/json.h"
#include "flow/viewer/access.h"
#include "flow/viewer/health.h"

namespace httplib {
class Server;
}

namespace headroom::viewer {

// The server calls these from its own threads, and shows the user any Error that they throw.
class Content {
 public:
  virtual ~Content() = default;

  virtual Json layout() = 0;
  virtual Json status() = 0;
  // Returns a panel's JSON, or null if the frame `after` is still the newest.
  virtual std::shared_ptr<const std::string> panel(size_t index, int64_t after) = 0;
  virtual Json controls() = 0;
  virtual void set_control(const std::string& name, const std::string& value) = 0;
};

class Server {
 public:
  // Starts to listen. Without a port it takes 8080, or any other if that is in use.
  // With no content it serves only /healthz and /metrics, which then need no token.
  Server(Access access, std::optional<int> port, const Health& health, Content* content);
  ~Server();

  std::string url() const;

 private:
  void add_health_routes(const Health& health);
  void add_routes(Content& content);

  Access access_;
  std::unique_ptr<httplib::Server> http_;
  int port_ = 0;
  std::thread thread_;
};

}  // namespace headroom::viewer
