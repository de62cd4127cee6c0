// Keeps many HTTP requests going on one thread, and hands over their bytes as they arrive.
#pragma once

#include <functional>
#include <memory>

#include "base/text.h"

namespace headroom {

struct HttpRequest {
  std::string url;
  // With a body it is a POST of JSON. The body must outlive the request.
  std::string_view body;
  // It returns false to end the request.
  std::function<bool(std::string_view bytes, long status, int64_t at_ns)> on_bytes;
  // The status is 0 if no answer came. `failure` is empty if the transfer ended in order.
  std::function<void(long status, const std::string& failure)> on_end;
};

// It follows no redirect, so the key goes to the named server alone.
class HttpStreams {
 public:
  // A request fails once nothing has come for `patience_s`.
  HttpStreams(const std::string& api_key, double patience_s);
  HttpStreams(const HttpStreams&) = delete;
  HttpStreams& operator=(const HttpStreams&) = delete;
  ~HttpStreams();

  // This may be called from `on_end`.
  void start(HttpRequest request);
  // Serves whatever is ready, or waits for that until `now_ns()` reaches the deadline.
  void serve_until(int64_t deadline_ns);
  size_t open_count() const;

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

struct HttpAnswer {
  long status = 0;
  std::string body;
  std::string failure;
};

HttpAnswer http_get(const std::string& url, const std::string& api_key);

struct Endpoint {
  // This has the scheme, the host, the port and any path before /v1.
  std::string root;
  bool is_loopback = false;
  int64_t port = 0;
};

// Takes an address with or without its scheme, and with or without the API's path.
Endpoint parse_endpoint(const std::string& url);

}  // namespace headroom
