#include "base/installation.h"

#include <dlfcn.h>

namespace headroom {
namespace {

// Returns the command that belongs to the library in which this code runs, if it runs in one.
fs::path command_of_library() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&command_of_library), &self);
  const fs::path file = self.dli_fname != nullptr ? self.dli_fname : "";
  const std::string name = file.filename();
  if (!name.starts_with("libheadroom.so") && !name.starts_with("_native.")) return {};
  // A wheel has the Python module beside bin/, and a build has it in lib/.
  const fs::path folder = fs::canonical(file).parent_path();
  return (folder.filename() == "headroom" ? folder : folder.parent_path()) / "bin/headroom";
}

}  // namespace

fs::path installation_folder() { return own_executable().parent_path().parent_path(); }

fs::path own_executable() {
  static const fs::path command = command_of_library();
  return command.empty() ? fs::read_symlink("/proc/self/exe") : command;
}

}  // namespace headroom
