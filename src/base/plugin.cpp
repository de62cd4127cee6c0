#include "base/plugin.h"

#include <dlfcn.h>

#include "base/child_process.h"
#include "base/environment.h"

namespace headroom {

fs::path users_plugin_folder() {
  const auto own = user_folder("XDG_DATA_HOME", ".local/share");
  return own && own->is_absolute() ? *own / "plugins" : fs::path();
}

std::vector<fs::path> plugin_folders() {
  std::vector<fs::path> folders;
  if (const auto extra = environment("HEADROOM_PLUGIN_DIR")) {
    if (fs::path(*extra).is_relative()) throw InputError("HEADROOM_PLUGIN_DIR must be absolute");
    folders.emplace_back(*extra);
  }
  if (const fs::path own = users_plugin_folder(); !own.empty()) folders.push_back(own);
  folders.push_back(installation_folder() / "lib/headroom");
  return folders;
}

fs::path find_plugin(std::string_view name) {
  for (const fs::path& folder : plugin_folders()) {
    if (fs::path file = folder / fmt::format("{}.so", name); fs::exists(file)) return file;
  }
  return {};
}

const void* load_plugin(std::string_view name, const char* entry_point, uint32_t abi_version) {
  const fs::path file = find_plugin(name);
  if (file.empty()) {
    throw MachineError(
        "this build of Headroom has no {} plug-in; docs/internals/building.md says how to add it",
        name);
  }
  return load_plugin_file(file, entry_point, abi_version);
}

const void* load_plugin_file(const fs::path& file, const char* entry_point, uint32_t abi_version,
                             std::optional<uint32_t> oldest_version) {
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, entry_point) : nullptr;
  if (entry == nullptr)
    throw MachineError("cannot load the {} plug-in: {}", file.stem().string(), dlerror());

  const void* table = reinterpret_cast<const void* (*)()>(entry)();
  const uint32_t found = *static_cast<const uint32_t*>(table);
  if (found < oldest_version.value_or(abi_version) || found > abi_version) {
    throw MachineError("{} has interface version {} and this Headroom needs {}: build it again",
                       file.string(), found, abi_version);
  }
  return table;
}

}  // namespace headroom
