#include "measure/serving/http_streams.h"

#include <curl/curl.h>
#include <poll.h>
#include <sys/epoll.h>

#include <map>

#include "base/clock.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/resource/download.h"
#include "base/secrets.h"

namespace headroom {

template <auto release>
struct CurlReleaser {
  void operator()(auto* handle) const { release(handle); }
};

namespace {

constexpr int64_t stall_check_ns = 50'000'000;

}  // namespace

class HttpStreams::Loop {
 public:
  Loop(const std::string& api_key, double patience_s) : patience_s_(patience_s) {
    if (!multi_ || !epoll_) throw MachineError("cannot set up an HTTP client");
    // Without the last, curl waits for the server's consent before it sends a long prompt.
    Texts headers = {"Content-Type: application/json", "Expect:"};
    if (!api_key.empty()) headers.push_back("Authorization: Bearer " + api_key);
    for (const std::string& header : headers)
      headers_.reset(curl_slist_append(headers_.release(), header.c_str()));
    curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi_.get(), CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(multi_.get(), CURLMOPT_TIMERDATA, this);
  }
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop() {
    for (const auto& [handle, transfer] : transfers_)
      curl_multi_remove_handle(multi_.get(), handle);
  }

  void start(HttpRequest request) {
    CURL* handle = curl_easy_init();
    if (handle == nullptr) throw MachineError("cannot set up an HTTP request");
    Transfer& transfer = transfers_[handle] = {Easy(handle), std::move(request), now_ns()};
    const auto set = [&](CURLoption option, auto value) {
      curl_easy_setopt(handle, option, value);
    };
    set(CURLOPT_URL, transfer.request.url.c_str());
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_NOSIGNAL, 1L);
    // Each client has a connection of its own, as real ones do. A server that keeps an idle one may
    // keep a thread for it too, which the next client would wait for.
    set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
    set(CURLOPT_FORBID_REUSE, 1L);
    set(CURLOPT_WRITEFUNCTION, take_bytes);
    set(CURLOPT_WRITEDATA, &transfer);
    if (parse_endpoint(transfer.request.url).is_loopback) set(CURLOPT_NOPROXY, "*");
    if (certificates_) set(CURLOPT_CAINFO, certificates_->c_str());
    if (const std::string_view body = transfer.request.body; !body.empty()) {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
      set(CURLOPT_POSTFIELDS, body.data());  // NOLINT(bugprone-suspicious-stringview-data-usage)
    }
    curl_multi_add_handle(multi_.get(), handle);
  }

  void serve_until(int64_t deadline_ns) {
    // epoll_wait counts in milliseconds, which would make every arrival late.
    const int64_t wait_ns =
        std::clamp<int64_t>(std::min(deadline_ns, timer_ns_) - now_ns(), 0, stall_check_ns);
    const timespec wait{0, wait_ns};
    pollfd all{epoll_.get(), POLLIN, 0};
    ppoll(&all, 1, &wait, nullptr);
    std::array<epoll_event, 512> events{};
    const int count = epoll_wait(epoll_.get(), events.data(), events.size(), 0);
    int running = 0;
    for (const epoll_event& event : std::span(events).first(std::max(count, 0)))
      curl_multi_socket_action(multi_.get(), event.data.fd, 0, &running);
    if (now_ns() >= timer_ns_) {
      timer_ns_ = INT64_MAX;
      curl_multi_socket_action(multi_.get(), CURL_SOCKET_TIMEOUT, 0, &running);
    }
    while (const CURLMsg* message = curl_multi_info_read(multi_.get(), &running)) {
      const CURLcode code = message->data.result;
      end(message->easy_handle, code == CURLE_OK ? "" : curl_easy_strerror(code));
    }
    end_stalled();
  }

  size_t open_count() const { return transfers_.size(); }

 private:
  using Easy = std::unique_ptr<CURL, CurlReleaser<curl_easy_cleanup>>;

  struct Transfer {
    Easy handle;
    HttpRequest request;
    int64_t heard_ns = 0;

    long status() const {
      long code = 0;
      curl_easy_getinfo(handle.get(), CURLINFO_RESPONSE_CODE, &code);
      return code;
    }
  };

  static size_t take_bytes(char* bytes, size_t /*size*/, size_t count, void* owner) {
    auto& transfer = *static_cast<Transfer*>(owner);
    transfer.heard_ns = now_ns();
    return transfer.request.on_bytes({bytes, count}, transfer.status(), transfer.heard_ns) ? count
                                                                                           : 0;
  }

  static int watch_socket(CURL* /*handle*/, curl_socket_t socket, int what, void* owner,
                          void* /*mark*/) {
    const int epoll = static_cast<Loop*>(owner)->epoll_.get();
    epoll_event event{
        ((what & CURL_POLL_IN) != 0 ? EPOLLIN : 0U) | ((what & CURL_POLL_OUT) != 0 ? EPOLLOUT : 0U),
        {.fd = socket}};
    if (epoll_ctl(epoll, what == CURL_POLL_REMOVE ? EPOLL_CTL_DEL : EPOLL_CTL_MOD, socket,
                  &event) != 0 &&
        what != CURL_POLL_REMOVE)
      epoll_ctl(epoll, EPOLL_CTL_ADD, socket, &event);
    return 0;
  }

  static int set_timer(CURLM* /*multi*/, long timeout_ms, void* owner) {
    static_cast<Loop*>(owner)->timer_ns_ =
        timeout_ms < 0 ? INT64_MAX : now_ns() + (timeout_ms * 1'000'000);
    return 0;
  }

  void end(CURL* handle, const std::string& failure) {
    curl_multi_remove_handle(multi_.get(), handle);
    const auto entry = transfers_.extract(handle);
    entry.mapped().request.on_end(entry.mapped().status(), failure);
  }

  void end_stalled() {
    const int64_t now = now_ns();
    if (now - checked_ns_ < stall_check_ns) return;
    checked_ns_ = now;
    std::vector<CURL*> stalled;
    for (const auto& [handle, transfer] : transfers_) {
      if (to_seconds(now - transfer.heard_ns) > patience_s_) stalled.push_back(handle);
    }
    for (CURL* handle : stalled) end(handle, fmt::format("nothing came for {} s", patience_s_));
  }

  double patience_s_;
  const std::optional<std::string> certificates_ = certificate_file();
  FileDescriptor epoll_{epoll_create1(EPOLL_CLOEXEC)};
  std::unique_ptr<curl_slist, CurlReleaser<curl_slist_free_all>> headers_;
  std::unique_ptr<CURLM, CurlReleaser<curl_multi_cleanup>> multi_{curl_multi_init()};
  std::map<CURL*, Transfer> transfers_;
  int64_t timer_ns_ = INT64_MAX;
  int64_t checked_ns_ = 0;
};

HttpStreams::HttpStreams(const std::string& api_key, double patience_s)
    : loop_(std::make_unique<Loop>(api_key, patience_s)) {}
HttpStreams::~HttpStreams() = default;
void HttpStreams::start(HttpRequest request) { loop_->start(std::move(request)); }
void HttpStreams::serve_until(int64_t deadline_ns) { loop_->serve_until(deadline_ns); }
size_t HttpStreams::open_count() const { return loop_->open_count(); }

HttpAnswer http_get(const std::string& url, const std::string& api_key) {
  constexpr double patience_s = 10;
  HttpAnswer answer;
  HttpStreams streams(api_key, patience_s);
  const int64_t deadline_ns = now_ns() + to_ns(3 * patience_s);
  streams.start({url, "",
                 [&](std::string_view bytes, long /*status*/, int64_t at_ns) {
                   return answer.body.append(bytes).size() < 16 * mebibyte && at_ns < deadline_ns;
                 },
                 [&](long status, const std::string& failure) {
                   answer.status = status;
                   answer.failure = failure;
                 }});
  while (streams.open_count() > 0) {
    throw_if_interrupted();
    streams.serve_until(INT64_MAX);
  }
  return answer;
}

Endpoint parse_endpoint(const std::string& url) {
  const std::unique_ptr<CURLU, CurlReleaser<curl_url_cleanup>> parsed(curl_url());
  const std::string whole = (contains(url, "://") ? "" : "http://") + std::string(trim(url));
  const auto part = [&](CURLUPart which, unsigned flags = 0) {
    char* text = nullptr;
    curl_url_get(parsed.get(), which, &text, flags);
    const std::unique_ptr<char, CurlReleaser<curl_free>> owned(text);
    return text != nullptr ? std::string(text) : "";
  };
  if (curl_url_set(parsed.get(), CURLUPART_URL, whole.c_str(), 0) != CURLUE_OK ||
      (part(CURLUPART_SCHEME) != "http" && part(CURLUPART_SCHEME) != "https"))
    throw InputError("'{}' is no address of a server; write it as http://localhost:8080",
                     redact(whole));
  if (!part(CURLUPART_USER).empty() || !part(CURLUPART_QUERY).empty())
    throw InputError(
        "a server's address takes no user and no query; put its key in HEADROOM_API_KEY");
  std::string path = part(CURLUPART_PATH);
  for (const std::string_view end : {"/", "/chat/completions", "/api/chat", "/v1"}) {
    if (path.ends_with(end)) path.resize(path.size() - end.size());
  }
  const std::string host = lower(part(CURLUPART_HOST));
  const std::string port = part(CURLUPART_PORT);
  const bool is_number = host.find_first_not_of("0123456789.") == std::string::npos;
  return {fmt::format("{}://{}{}{}{}", part(CURLUPART_SCHEME), host, port.empty() ? "" : ":", port,
                      path),
          host == "localhost" || host == "[::1]" || host == "0.0.0.0" ||
              (is_number && host.starts_with("127.")),
          parse_integer(part(CURLUPART_PORT, CURLU_DEFAULT_PORT)).value_or(0)};
}

}  // namespace headroom
