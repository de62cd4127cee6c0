// Libraries that few commands need are opened on first use, so that they cost the others no time,
// and Headroom starts on a machine that lacks them.
#pragma once

#include <dlfcn.h>

#include "base/error.h"

namespace headroom {

// The library stays loaded.
class SystemLibrary {
 public:
  // If the library is missing, the error says that `purpose` needs this Debian package.
  SystemLibrary(const char* name, const char* package, const char* purpose)
      : handle_(dlopen(name, RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr)
      throw MachineError("{} needs {}: sudo apt-get install {} ({})", purpose, name, package,
                         dlerror());
  }

  template <typename Function>
  Function* function(const char* symbol) const {
    if (void* address = dlsym(handle_, symbol)) return reinterpret_cast<Function*>(address);
    throw MachineError("{}", dlerror());
  }

 private:
  void* handle_;
};

}  // namespace headroom

#define HEADROOM_FUNCTION(library, name) (library).function<decltype(name)>(#name)
