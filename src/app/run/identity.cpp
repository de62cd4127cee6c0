#include "app/run/identity.h"

#include <unistd.h>

#include "app/scenario/input_files.h"
#include "base/file_stamp.h"
#include "base/installation.h"
#include "base/plugin.h"
#include "base/resource/cache.h"
#include "base/resource/digest.h"
#include "hardware/platform/host.h"
#include "headroom/trace_plugin.h"

namespace headroom {
namespace {

// An entry of the cache is named for its content, and its use may touch it.
bool is_cached(const fs::path& file) {
  return file.native().starts_with((cache_folder() / "").native());
}

std::set<std::string> choosing_variables() {
  std::set<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (variable.starts_with("HEADROOM_LOCK_DIR=") || variable.starts_with("HEADROOM_API_KEY=") ||
        variable.starts_with(HEADROOM_TRACE_FOLDER_VARIABLE "="))
      continue;
    for (const char* start : {"HEADROOM_", "CUDA_VISIBLE_DEVICES=", "LD_LIBRARY_PATH=",
                              "LD_PRELOAD=", "PYTHONPATH=", "OMP_NUM_THREADS="}) {
      if (variable.starts_with(start)) variables.emplace(variable);
    }
  }
  return variables;
}

// jetson_clocks pins a clock by raising its lowest frequency to its highest.
Texts pinned_clocks() {
  const SystemFiles files;
  Texts pinned;
  for (const auto& [parent, prefix] :
       {std::pair("/sys/devices/system/cpu/cpufreq", "scaling_"), {"/sys/class/devfreq", ""}}) {
    for (const fs::path& clock : entries_of(files.root() / fs::path(parent).relative_path())) {
      const std::string start = (parent / clock.filename() / prefix).string();
      if (files.text(start + "min_freq") == files.text(start + "max_freq")) pinned.push_back(start);
    }
  }
  return pinned;
}

}  // namespace

InputStamps stamp_inputs(const Scenario& scenario) {
  InputStamps stamps;
  input_files(scenario)([&](const fs::path& file) {
    if (!is_cached(file)) stamps[file] = stamp_of(file);
  });
  return stamps;
}

std::string identity_of(const Scenario& scenario, const InputStamps& inputs) {
  Json identity = {build_id(), scenario.model_location, to_string(scenario.device), inputs};
  // The parameters are not redacted, since the query of a URL may say which file it is.
  std::vector<Block> blocks = {scenario.platform,
                               scenario.model_wrapper,
                               scenario.runtime,
                               scenario.benchmark,
                               scenario.dataset.value_or(Block()),
                               scenario.server.value_or(Block()),
                               scenario.inference_loop.value_or(Block())};
  append(blocks, scenario.optimizers);
  for (const Block& block : blocks) identity.push_back({block.type, block.parameters.json()});
  return sha256(dump_json(identity));
}

Texts software_of(const Record& record) {
  Texts files = record.runtime ? record.runtime->files_read : Texts();
  for (const OptimizationStep& step : record.optimization) append(files, step.files_read);
  return files;
}

std::string stamp_environment(const Texts& software) {
  Json stamps = Json::array({choosing_variables(), pinned_clocks()});
  for (const std::string& name : software) {
    const fs::path file = name;
    stamps.push_back(is_cached(file) ? "" : stamp_of(file));
    // A plug-in of the same name may since have been put in a folder that comes first.
    if (file.extension() == ".so") stamps.push_back(find_plugin(file.stem().string()));
  }
  return sha256(dump_json(stamps));
}

}  // namespace headroom
