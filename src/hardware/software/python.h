// This finds the interpreters that run the adapters in python/. Each tool has a pinned environment
// of its own.
#pragma once

#include <map>
#include <optional>

#include "base/tool.h"

namespace headroom {

// An environment is a set of pinned packages, which is installed from PyPI on first use.
struct Environment {
  std::string name;
  // This is the list of packages, as a path in python/.
  std::string lock;
  // Messages use these two: what is installed, and the variable that names the user's own.
  std::string title;
  std::string variable;
  // Only the packages' native libraries are used. They go into the folder `native_packages`.
  bool is_native = false;
};

inline constexpr const char* native_packages = "packages";

bool is_installed(const Environment& wanted);
// Installs it unless that has been done, and returns its folder.
fs::path install_environment(const Environment& wanted, Progress& progress);

struct Python {
  // The command goes up to the adapters' folder, after which their own arguments follow.
  Command command;
  // These are the versions of the packages that the environment is for.
  std::map<std::string, std::string> versions;
  // This folder holds the first of them, with its native libraries.
  fs::path packages;

  Command with(const Texts& arguments) const;
};

// Returns the `chosen` interpreter, or the one in HEADROOM_PYTHON_NAME or HEADROOM_PYTHON. Without
// those it is that of python/environments/NAME.txt, which is installed on first use.
Python find_python(const std::string& name, const std::optional<std::string>& chosen,
                   Progress& progress);

// Returns a hash that changes when any adapter does.
std::string adapters_hash();

}  // namespace headroom
