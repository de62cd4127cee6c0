#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/files.h"
#include "headroom/plugin.h"

namespace headroom {

// Returns an empty path if the user has no home.
fs::path users_plugin_folder();
// Returns HEADROOM_PLUGIN_DIR, the user's own folder and the installation's, in that order. The
// working directory is never among them.
std::vector<fs::path> plugin_folders();
// Returns an empty path if none of those folders has the plug-in.
fs::path find_plugin(std::string_view name);

// Loads a plug-in and returns its table of functions, which starts with its ABI version. It stays
// loaded, because vendor libraries leave threads and exit handlers behind. A caller that names an
// `oldest_version` must check the table's version before it reads a later entry.
const void* load_plugin(std::string_view name, const char* entry_point, uint32_t abi_version);
const void* load_plugin_file(const fs::path& file, const char* entry_point, uint32_t abi_version,
                             std::optional<uint32_t> oldest_version = {});

// Calls a function of a plug-in's table, and throws the failure that it reports.
template <typename Function, typename... Args>
void call_plugin(Function* function, Args... args) {
  HeadroomError error;
  if (const int status = function(args..., &error); status != HEADROOM_OK) {
    throw Error(status == HEADROOM_BAD_INPUT ? ExitCode::bad_input : ExitCode::machine_cannot,
                error.message);
  }
}

}  // namespace headroom
