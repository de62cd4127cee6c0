#include "flow/nodes/plugin_host.h"

#include <fcntl.h>

#include <list>

#include "base/child_process.h"
#include "base/plugin.h"
#include "base/tensor.h"
#include "flow/nodes/line_socket.h"
#include "headroom/node_plugin.h"

namespace headroom::flow {
namespace {

struct FetchedArrays {
  LineSocket& socket;
  std::list<std::pair<Shape, std::string>> arrays = {};

  static int fetch(void* host, const char* name, HeadroomNodeArray* array, HeadroomError* error) {
    auto& self = *static_cast<FetchedArrays*>(host);
    self.socket.send({{"wants", name}});
    const Json about = self.socket.receive().value_or(Json());
    if (!about.contains("shape")) {
      *fmt::format_to_n(error->message, sizeof error->message - 1, "the frame has no '{}'", name)
           .out = 0;
      return HEADROOM_BAD_INPUT;
    }
    const auto& [shape, bytes] = self.arrays.emplace_back(
        about["shape"].get<Shape>(), self.socket.receive_bytes(about["bytes"]).value());
    *array = {bytes.data(), shape.data(), shape.size(), about["type"] == "float32" ? 1 : 0};
    return HEADROOM_OK;
  }
};

void serve_frames(const HeadroomNodeApi& api, void* node, LineSocket& socket) {
  while (const std::optional<Json> frame = socket.receive()) {
    const std::string text = dump_json(*frame);
    FetchedArrays fetched{socket};
    const HeadroomNodeFrame view{text.c_str(), &fetched, FetchedArrays::fetch};
    try {
      const char* outputs = nullptr;
      call_plugin(api.process, node, &view, &outputs);
      socket.send({{"outputs", parse_json(outputs != nullptr ? outputs : "", "its outputs")}});
    } catch (const std::exception& error) {
      socket.send({{"error", error.what()}});
    }
  }
}

}  // namespace

void run_plugin_host(const char* file) {
  become_supervised();
  fcntl(user_node_fd, F_SETFD, FD_CLOEXEC);
  setvbuf(stdout, nullptr, _IOLBF, 0);
  LineSocket socket{FileDescriptor(user_node_fd)};
  try {
    const std::string arguments = dump_json(socket.receive().value());
    const auto& api = *static_cast<const HeadroomNodeApi*>(
        load_plugin_file(file, "headroom_node_plugin", HEADROOM_NODE_ABI));
    void* node = nullptr;
    call_plugin(api.open, arguments.c_str(), &node);
    socket.send({{"ready", true}});
    serve_frames(api, node, socket);
    api.close(node);
  } catch (const std::exception& error) {
    socket.send({{"error", error.what()}});
  }
  std::exit(0);
}

}  // namespace headroom::flow
