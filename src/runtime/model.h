// A model is one or more named graphs, such as an encoder and a decoder.
#pragma once

#include <map>
#include <memory>

#include "base/block.h"
#include "base/tool.h"
#include "runtime/session.h"
#include "runtime/stream.h"

namespace headroom {

inline constexpr const char* main_graph = "main";

// A graph beside the main one. It has a runtime of its own, since compilers fix shapes that a
// decoder varies.
struct SideGraph {
  std::string file;
  Block runtime;
  Command server;
  // It runs on the CPU, whichever device the main graph has.
  bool on_cpu = false;
};

struct Model {
  std::map<std::string, std::string> graph_files;
  // Where a runtime may keep what it compiles for this model.
  std::string cache_folder;
  // If set, layers are timed, and a runtime may write there.
  std::string profile_folder;
  // Starts the Python process that runs it, if one does.
  Command server;
  std::map<std::string, SideGraph> side_graphs = {};
};

// Finds or installs what the runtime needs, and says where that is in its block or in the model.
void prepare_runtime(Block& runtime, Device device, Model& model, Progress& progress);

// All of a model's graphs, in one runtime and on one stream. A Python process keeps its own.
class LoadedModel {
 public:
  LoadedModel(const Model& model, const Block& runtime, Device device, const Stream& stream);

  Session& graph(const std::string& name) { return *sessions_.at(name); }

 private:
  std::map<std::string, std::unique_ptr<Session>> sessions_;
};

}  // namespace headroom
