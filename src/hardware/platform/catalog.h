// The catalog has the devices that Headroom knows: those built in from platforms/, and the user's
// own.
#pragma once

#include "base/block.h"
#include "base/progress.h"
#include "record/context.h"
#include "record/platform.h"

namespace headroom {

struct PlatformDefinition {
  // This has no mode chosen, and no peaks yet.
  PlatformInfo info;
  Peaks ops_per_sm_clock;
  // A Jetson is known by its module in the device tree, any other GPU by its name.
  Texts modules;
  bool super = false;
  Texts gpu_names;
  // This is LLVM's name for the core.
  Text cpu_core;
  Texts default_optimizer;
};

// Reads "8.7" or "sm_87" as "8.7", and returns nothing for any other form.
Text parse_capability(std::string text);

// Returns the platform files in the user's configuration folder.
std::vector<fs::path> users_platform_files();

class Catalog {
 public:
  // Loads the built-in definitions, then those in the user's configuration folder, then `files`. A
  // later entry's keys replace those of an earlier one of the same name.
  explicit Catalog(const std::vector<fs::path>& files = {});

  const std::vector<PlatformDefinition>& all() const { return definitions_; }
  // Fails, naming the nearest, if there is none.
  const PlatformDefinition& named(const std::string& name) const;

 private:
  std::vector<PlatformDefinition> definitions_;
};

// Returns the catalog with the definitions that a `platform` block names, which it fetches.
Catalog load_catalog(const Parameters& platform, Progress& progress);

// Returns the types of the `platform` block.
const Registry<BlockType>& platform_types();

}  // namespace headroom
