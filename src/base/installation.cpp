#include "base/installation.h"

#include <dlfcn.h>

namespace headroom {
namespace {

// Empty in the command.
fs::path own_library() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&own_library), &self);
  const fs::path file = self.dli_fname != nullptr ? self.dli_fname : "";
  return file.filename().string().starts_with("libheadroom.so") ? fs::canonical(file) : fs::path();
}

}  // namespace

fs::path installation_folder() { return own_executable().parent_path().parent_path(); }

fs::path own_executable() {
  static const fs::path library = own_library();
  return library.empty() ? fs::read_symlink("/proc/self/exe")
                         : library.parent_path().parent_path() / "bin/headroom";
}

}  // namespace headroom
