// Has another process make a new model from one, or finds the result in the cache.
// python/adapters/protocol.py defines what the process is asked and what it answers.
#pragma once

#include <functional>

#include "base/tool.h"
#include "model/source/model_files.h"
#include "record/optimization.h"

namespace headroom {

struct Conversion {
  std::string name;
  // Each command takes what the one before it wrote.
  std::vector<Command> commands = {};
  std::map<std::string, std::string> versions = {};
  std::string extension = {};
  // This holds the request's `parameters`, `inputs` and `target`.
  Json request = {};
  // This changes with all that decides the result, apart from the tools and the model.
  Json identity = {};
  bool reads_cache = true;
  // Writes each batch of samples into the folder, and returns its files, one for each input.
  std::function<std::vector<Texts>(const fs::path&)> write_samples = {};
};

// The result is in the cache, whole or not at all. If it is not there yet, `before_converting` is
// called first, and may refuse by throwing.
OptimizationStep convert_model(const Conversion& conversion, const FetchedModel& input,
                               Progress& progress,
                               const std::function<void()>& before_converting = {});

// If no CPU can run a result in the cache, its converter leaves here a graph that computes the
// same.
fs::path simulation_of(const fs::path& result);

// An exporter is a module of python/adapters that needs no samples and no target.
struct Exporter {
  std::string name, adapter, environment, extension;
  // The user may have chosen this interpreter in the place of the environment.
  Text python = {};
};

fs::path export_in_python(const Exporter& exporter, const FetchedModel& input,
                          const Json& parameters, Progress& progress);

}  // namespace headroom
