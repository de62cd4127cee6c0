// A model is one or more named graphs, such as an encoder and a decoder. Each has its own runtime.
#pragma once

#include <map>
#include <memory>

#include "base/block.h"
#include "base/files.h"
#include "base/tool.h"
#include "runtime/session.h"
#include "runtime/stream.h"

namespace headroom {

// Every model has a graph of this name, whose time is a benchmark's headline.
inline constexpr const char* main_graph = "main";

// Says how to load one graph.
struct GraphSpec {
  std::string file;
  Block runtime;
  // The graph runs on the CPU, whichever device the model has.
  bool on_cpu = false;
  // This starts the Python process that runs the graph, if one does.
  Command server = {};
  // The runtime may keep what it compiles for this graph here.
  std::string cache_folder = {};
  // If this is set, layers are timed, and the runtime may write there.
  std::string profile_folder = {};
  // A graph that is a model of its own, such as a pose model's detector, has its preset here.
  std::optional<Block> wrapper = {};
  // This tells a Python runtime how to build the model, if the file alone does not.
  Json recipe = Json::object();
};

using Model = std::map<std::string, GraphSpec>;

// Finds or installs what the graph's runtime needs, and notes in `graph` where that is.
void prepare_runtime(GraphSpec& graph, Device device, Progress& progress);

// The stream must outlive the session. A Python process keeps a stream of its own.
std::unique_ptr<Session> open_session(const GraphSpec& graph, Device device, const Stream& stream);

// `open_session` chooses among the following.

// Opens a session in a runtime plug-in. `known_inputs` serve for a plug-in that describes none.
std::unique_ptr<Session> open_plugin_session(const fs::path& plugin, const std::string& file,
                                             const Json& request, const Stream& stream,
                                             std::vector<TensorSpec> known_inputs);

// Opens a session in a process that `server` starts, which speaks as python/adapters/server.py
// does.
std::unique_ptr<Session> open_python_session(const Command& server, const std::string& file,
                                             const Json& parameters, Device device);

// Makes a model's quantized inputs and outputs look like floats, so that no task need know of them.
// They are converted as they are copied, outside `enqueue`.
std::unique_ptr<Session> hide_quantization(std::unique_ptr<Session> session);

}  // namespace headroom
