// A vendor's library, found at run time so that one build serves whichever version is installed.
#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace headroom::plugin {

// It is never unloaded: vendor libraries leave threads and exit handlers behind.
class Library {
 public:
  // `failure` starts the message if it cannot be loaded.
  Library(const std::string& name, const std::string& failure)
      : handle_(dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) throw std::runtime_error(failure + ": " + dlerror());
  }

  // Null if this version lacks it.
  template <typename Function>
  Function* find(const char* symbol) const {
    return reinterpret_cast<Function*>(dlsym(handle_, symbol));
  }

  template <typename Function>
  Function* need(const char* symbol) const {
    if (auto* function = find<Function>(symbol)) return function;
    throw std::runtime_error(dlerror());
  }

 private:
  void* handle_;
};

}  // namespace headroom::plugin

// The second level lets a header's renaming, such as cuMemAlloc to cuMemAlloc_v2, happen first.
#define HEADROOM_SYMBOL_TEXT(name) #name
#define HEADROOM_NEED(library, name) (library).need<decltype(name)>(HEADROOM_SYMBOL_TEXT(name))
#define HEADROOM_FIND(library, name) (library).find<decltype(name)>(HEADROOM_SYMBOL_TEXT(name))
