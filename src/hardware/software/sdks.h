// This lists the plug-ins that must be compiled against the machine's own libraries, and where
// those lie.
#pragma once

#include "hardware/software/search.h"

namespace headroom {

// A recipe has all that the compiler has to be told to build a plug-in here.
struct PluginRecipe {
  // These are patterns of files in the plug-in's own folder.
  Texts sources = {"*.cpp"};
  std::vector<fs::path> include_folders = {};
  std::vector<fs::path> linked_libraries = {};
  // The plug-in finds its libraries there when it runs.
  std::vector<fs::path> library_folders = {};
  // These headers and libraries change when the SDK is upgraded.
  std::vector<fs::path> versioned_files = {};
};

struct Sdk {
  std::string plugin;
  // This completes the sentence "It is needed for ...".
  std::string purpose;
  // It throws MissingSoftware if a part of the SDK is not there.
  PluginRecipe (*locate)(const SoftwareSearch&);
};

const std::vector<Sdk>& sdks();
// Returns null for a plug-in that needs no SDK, such as those that the package holds.
const Sdk* sdk_of(std::string_view plugin);

// Returns the runtimes' libraries in a folder that a plug-in loads without linking them, and so
// finds beside Headroom's other libraries.
std::vector<fs::path> unlinked_runtimes_in(const fs::path& folder);

}  // namespace headroom
