// This installs the locks of python/ into the cache, on first use.
#pragma once

#include <optional>

#include "base/files.h"
#include "base/progress.h"
#include "base/text.h"

namespace headroom {

#ifdef __aarch64__
inline constexpr bool is_arm = true;
#else
inline constexpr bool is_arm = false;
#endif

// An environment is a folder of pinned packages.
struct Environment {
  std::string name;
  // These are the lists of packages that pip installs, as paths in python/.
  Texts locks;
  // Messages use these two: what is installed, and the variable that names the user's own.
  std::string title;
  std::string variable;
  // Only the packages' native libraries are used. They go into the folder `native_packages`.
  bool is_native = false;
  // With this list, the interpreter and what else it names come from conda-forge.
  std::optional<std::string> conda_lock = {};
  // It takes its interpreter from this installed environment, and sees that one's packages.
  std::optional<fs::path> base = {};
};

inline constexpr const char* native_packages = "packages";

bool is_installed(const Environment& wanted);
// Installs it unless that has been done, and returns its folder. It first says how much that will
// download.
fs::path install_environment(const Environment& wanted, Progress& progress);

// Returns a folder in the cache with the files of python/.
fs::path write_adapters(Progress& progress);
// Returns a hash that changes when any adapter does.
std::string adapters_hash();

}  // namespace headroom
