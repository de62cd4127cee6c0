// Gives each of a model's graphs, such as a decoder or a detector, a setup of its own.
#pragma once

#include "tasks/model_setup.h"

namespace headroom {

// Gives a graph beside the main one the main graph's optimizers, runtime and fallbacks, as far as
// they take its format. Its last fallback is ONNX Runtime, which takes any shape.
void route_beside(const ModelSetup& main, ModelSetup& side);
// Returns such a setup for each graph that the task needs beside the main one. It reads no model.
std::map<std::string, ModelSetup> side_setups(const ModelSetup& setup);

// In an optimizer's lists and maps, `NAME:` before an entry keeps it for the graph of that name,
// and the other entries are the main graph's. This leaves those of `graph`, without that prefix.
void keep_entries_of(const std::string& graph, const Texts& all_graphs, Parameters& optimizer);

// Returns the folder for the other graphs of a model whose main one goes to `compiled_model_path`.
fs::path published_graphs_folder(const fs::path& compiled_model_path);
// Returns the files in that folder that are newer than the graphs that they were made from.
std::map<std::string, std::string> find_published_graphs(const ModelSetup& setup,
                                                         const fs::path& compiled_model_path);

// Returns the licence, and what it restricts. It is the model's, unless only that of another graph
// restricts use.
std::pair<Text, Text> licence_of(const ModelSetup& setup,
                                 const std::map<std::string, ModelSetup>& sides);

}  // namespace headroom
