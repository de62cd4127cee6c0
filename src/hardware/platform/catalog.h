// The devices that Headroom knows: those built in from platforms/, and the user's own.
#pragma once

#include "base/block.h"
#include "base/progress.h"
#include "record/context.h"
#include "record/platform.h"

namespace headroom {

struct PlatformDefinition {
  // With no mode chosen, and no peaks yet.
  PlatformInfo info;
  Peaks ops_per_sm_clock;
  // A Jetson is known by its module in the device tree, any other GPU by its name.
  std::vector<std::string> modules;
  bool super = false;
  std::vector<std::string> gpu_names;
  // As LLVM names it.
  Text cpu_core;
  std::vector<std::string> default_optimizer;
};

// "8.7" from that or from "sm_87". Empty if it is neither.
Text parse_capability(std::string text);

// Those in the configuration folder.
std::vector<fs::path> users_platform_files();

class Catalog {
 public:
  // The built-in definitions, then those in the user's configuration folder, then `files`. A later
  // entry's keys replace those of an earlier one of the same name.
  explicit Catalog(const std::vector<fs::path>& files = {});

  const std::vector<PlatformDefinition>& all() const { return definitions_; }
  // Fails, naming the nearest, if there is none.
  const PlatformDefinition& named(const std::string& name) const;

 private:
  std::vector<PlatformDefinition> definitions_;
};

// Returns the catalog with the definitions that a `platform` block names, which it fetches.
Catalog load_catalog(const Parameters& platform, Progress& progress);

// The `platform` block.
const Registry<BlockType>& platform_types();

}  // namespace headroom
