// A node of a flow, which gives each picture's mean brightness from 0 to 255:
//   {type: Plugin, inputs: camera, parameters: {path: brightness.so, gives: [brightness]}}
#include <headroom/node_plugin.h>

#include <numeric>
#include <string>

namespace {

int open_node(const char* /*arguments*/, void** node, HeadroomError* /*error*/) {
  *node = new std::string();
  return HEADROOM_OK;
}

void close_node(void* node) { delete static_cast<std::string*>(node); }

int process(void* node, const HeadroomNodeFrame* frame, const char** outputs,
            HeadroomError* error) {
  HeadroomNodeArray image{};
  if (const int code = frame->array(frame->host, "image", &image, error)) return code;
  const auto* values = static_cast<const uint8_t*>(image.data);
  const int64_t count = image.shape[0] * image.shape[1] * image.shape[2];
  const double mean = std::accumulate(values, values + count, 0.0) / static_cast<double>(count);
  std::string& answer = *static_cast<std::string*>(node);
  answer = R"({"brightness": )" + std::to_string(mean) + "}";
  *outputs = answer.c_str();
  return HEADROOM_OK;
}

}  // namespace

HEADROOM_EXPORT const HeadroomNodeApi* headroom_node_plugin() {
  static const HeadroomNodeApi api = {HEADROOM_NODE_ABI, open_node, close_node, process};
  return &api;
}
