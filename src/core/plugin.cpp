#include "core/plugin.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>

#include "core/child_process.h"
#include "core/environment.h"

namespace headroom {

std::vector<fs::path> plugin_folders() {
  std::vector<fs::path> folders;
  if (const auto extra = environment("HEADROOM_PLUGIN_DIR")) {
    if (fs::path(*extra).is_relative()) throw InputError("HEADROOM_PLUGIN_DIR must be absolute");
    folders.emplace_back(*extra);
  }
  if (const auto own = user_folder("XDG_DATA_HOME", ".local/share"); own && own->is_absolute())
    folders.push_back(*own / "plugins");
  folders.push_back(installation_folder() / "lib/headroom");
  return folders;
}

fs::path find_plugin(std::string_view name) {
  for (const fs::path& folder : plugin_folders()) {
    if (fs::path file = folder / fmt::format("{}.so", name); fs::exists(file)) return file;
  }
  return {};
}

namespace {

std::string how_to_add_plugin(std::string_view name) {
  constexpr std::array for_own_sdks = {"tensorrt",  "libtorch", "ffmpeg",
                                       "gstreamer", "dds",      "llama"};
  if (std::ranges::count(for_own_sdks, name) == 0) return "docs/building.md says how to add it";
  return fmt::format("`headroom-build-plugins {}` builds it, as docs/building.md says", name);
}

}  // namespace

const void* load_plugin(std::string_view name, const char* entry_point, uint32_t abi_version) {
  const fs::path file = find_plugin(name);
  if (file.empty()) {
    throw MachineError("this build of Headroom has no {} plug-in; {}", name,
                       how_to_add_plugin(name));
  }
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, entry_point) : nullptr;
  if (entry == nullptr) throw MachineError("cannot load the {} plug-in: {}", name, dlerror());

  const void* table = reinterpret_cast<const void* (*)()>(entry)();
  if (const uint32_t found = *static_cast<const uint32_t*>(table); found != abi_version) {
    throw MachineError("{} has interface version {} and this Headroom needs {}: build it again",
                       file.string(), found, abi_version);
  }
  return table;
}

}  // namespace headroom
