#include "flow/viewer/server.h"

#include <httplib.h>
#include <sys/resource.h>

#include "base/embedded.h"
#include "base/error.h"
#include "base/text.h"

namespace headroom::viewer {
namespace {

using httplib::Request;
using httplib::Response;

constexpr int usual_port = 8080;
// A browser keeps six connections, and each holds a thread.
constexpr size_t thread_count = 24;
constexpr size_t max_request_bytes = 4096;

void send_file(const std::string& name, Response& response) {
  const std::string_view content = embedded_file("src/flow/viewer/" + name);
  const char* type = name.ends_with(".js") ? "javascript" : name.ends_with(".css") ? "css" : "html";
  response.set_content(content.data(), content.size(),
                       fmt::format("text/{}; charset=utf-8", type).c_str());
}

void send_json(const Json& json, Response& response) {
  response.set_content(dump_json(json), "application/json");
}

void send_text(int status, const std::string& why, Response& response) {
  response.status = status;
  response.set_content(why, "text/plain; charset=utf-8");
}

// Browsers do not keep the cookies of a host's ports apart.
std::string cookie_name(int port) { return fmt::format("headroom_{}", port); }

bool has_token(const Access& access, int port, const Request& request) {
  Texts offers = split(request.get_header_value("Cookie"), ';');
  offers.push_back(request.get_header_value("Authorization"));
  return any_of(offers, [&](const std::string& offer) {
    const std::string_view text = trim(offer);
    return any_of(std::array<std::string, 2>{cookie_name(port) + "=", "Bearer "},
                  [&](const std::string& start) {
                    return text.starts_with(start) && access.is_token(text.substr(start.size()));
                  });
  });
}

// Returns whether the request may go on.
bool admit(const Access& access, int port, const Request& request, Response& response) {
  const std::string host = request.get_header_value("Host");
  if (!access.allows_host(host)) {
    send_text(403, "The viewer does not go by this name. Add it to the Viewer's hosts.", response);
  } else if (!is_own_origin(request.get_header_value("Origin"), host)) {
    send_text(403, "The viewer answers only its own page.", response);
  } else if (!access.token || request.path == "/style.css" || has_token(access, port, request)) {
    return true;
  } else if (request.path == "/" && access.is_token(trim(request.get_param_value("token")))) {
    response.set_header("Set-Cookie", fmt::format("{}={}; Path=/; HttpOnly; SameSite=Strict",
                                                  cookie_name(port), *access.token));
    send_file("page.html", response);
  } else {
    response.status = 401;
    response.set_header("WWW-Authenticate", "Bearer");
    send_file("token.html", response);
  }
  return false;
}

// Turns a failure into a response.
template <typename Work>
httplib::Server::Handler guarded(Work work) {
  return [work](const Request& request, Response& response) {
    try {
      work(request, response);
    } catch (const Json::exception&) {
      send_text(400, "The request is not the JSON that is expected.", response);
    } catch (const Error& error) {
      send_text(error.code() == ExitCode::bad_input ? 400 : 503, error.what(), response);
    }
  };
}

}  // namespace

Server::Server(Access access, std::optional<int> port, const Health& health, Content* content)
    : access_(std::move(access)), http_(std::make_unique<httplib::Server>()) {
  if (access_.token) check_token(*access_.token);
  http_->new_task_queue = [] { return new httplib::ThreadPool(thread_count); };
  // The default would let a second flow listen on the same port, and take half of the requests.
  http_->set_socket_options([](socket_t socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
  http_->set_tcp_nodelay(true);
  http_->set_keep_alive_max_count(100'000);
  http_->set_payload_max_length(max_request_bytes);
  http_->set_default_headers({{"Content-Security-Policy",
                               "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"},
                              {"X-Content-Type-Options", "nosniff"},
                              {"Cross-Origin-Resource-Policy", "same-origin"},
                              {"Referrer-Policy", "same-origin"},
                              {"Cache-Control", "no-store"}});
  // A monitor that listens on the network may be asked by any name.
  if (content != nullptr || access_.is_loopback()) {
    http_->set_pre_routing_handler([this](const Request& request, Response& response) {
      using Handling = httplib::Server::HandlerResponse;
      return admit(access_, port_, request, response) ? Handling::Unhandled : Handling::Handled;
    });
  }
  add_health_routes(health);
  if (content != nullptr) add_routes(*content);

  port_ = port.value_or(usual_port);
  if (port_ == 0 || !http_->bind_to_port(access_.address.c_str(), port_)) {
    if (port > 0) throw MachineError("cannot listen on {} at the port {}", access_.address, port_);
    // A failure to bind retires the server, until it is stopped.
    http_->stop();
    port_ = http_->bind_to_any_port(access_.address.c_str());
    if (port_ < 0) throw MachineError("cannot listen on {}", access_.address);
  }
  thread_ = std::thread([this, content] {
    // On Linux this is for the thread, and those that it starts: pictures for a browser come last.
    if (content != nullptr) setpriority(PRIO_PROCESS, 0, 19);
    http_->listen_after_bind();
  });
  while (!http_->is_running()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

Server::~Server() {
  http_->stop();
  thread_.join();
}

void Server::add_health_routes(const Health& health) {
  http_->Get("/healthz", [&health](const Request&, Response& response) {
    const Texts faults = health.faults();
    send_text(faults.empty() ? 200 : 503, (faults.empty() ? "ok" : join(faults, "\n")) + "\n",
              response);
  });
  http_->Get("/metrics", [&health](const Request&, Response& response) {
    response.set_content(health.metrics(), "text/plain; version=0.0.4; charset=utf-8");
  });
}

void Server::add_routes(Content& content) {
  http_->Get("/", [](const Request&, Response& response) { send_file("page.html", response); });
  for (const std::string name : {"style.css", "page.js", "panel.js", "overlay.js"}) {
    http_->Get("/" + name,
               [name](const Request&, Response& response) { send_file(name, response); });
  }
  for (const auto& [path, part] : {std::pair("/layout", &Content::layout),
                                   {"/status", &Content::status},
                                   {"/controls", &Content::controls}}) {
    http_->Get(path, guarded([&content, make = part](const Request&, Response& response) {
                 send_json((content.*make)(), response);
               }));
  }
  http_->Get("/panel", guarded([&content](const Request& request, Response& response) {
               const auto text =
                   content.panel(parse_integer(request.get_param_value("index")).value_or(-1),
                                 parse_integer(request.get_param_value("after")).value_or(-1));
               response.status = text ? 200 : 204;
               if (text) response.set_content(*text, "application/json");
             }));
  http_->Post("/controls", guarded([&content](const Request& request, Response& response) {
                // A form on another site cannot send this type.
                if (!request.get_header_value("Content-Type").starts_with("application/json"))
                  return send_text(415, "The request must be JSON.", response);
                const Json change = parse_json(request.body, "the request");
                content.set_control(change.at("name"), change.at("value"));
                send_json(content.controls(), response);
              }));
}

std::string Server::url() const {
  const std::string& address = access_.address;
  const std::string host = address == "0.0.0.0" || address == "::" ? machine_name()
                           : contains(address, ":")                ? "[" + address + "]"
                                                                   : address;
  return fmt::format("http://{}:{}/", host, port_);
}

}  // namespace headroom::viewer
