// This finds the interpreters that run the adapters in python/. Each tool has a pinned environment
// of its own, and those that need PyTorch share one.
#pragma once

#include <map>
#include <optional>

#include "base/tensor.h"
#include "base/tool.h"

namespace headroom {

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
// CUDA's libraries are installed only if the tool will compute on a GPU, or compile for one.
Python find_python(const std::string& name, const std::optional<std::string>& chosen,
                   Progress& progress, Device device = {});

}  // namespace headroom
