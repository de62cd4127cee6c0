#pragma once

#include <array>
#include <memory>
#include <string>

#include "common/library.h"

namespace headroom::plugin {

// NVRTC. It makes machine code, since a driver refuses PTX from a newer toolkit than itself.
class Compiler {
 public:
  explicit Compiler(const Library& nvrtc) : nvrtc_(nvrtc) {}

  // As in 12020.
  int version() const;
  // `capability` is as in 87.
  std::string compile(const std::string& source, int capability) const;

 private:
  void load_builtins() const;

  Library nvrtc_;
};

inline int Compiler::version() const {
  int major = 0;
  int minor = 0;
  if (nvrtc_.need<int(int*, int*)>("nvrtcVersion")(&major, &minor) != 0)
    throw std::runtime_error("NVRTC has no version");
  return 1000 * major + 10 * minor;
}

// NVRTC opens this library by its name alone, and that of CUDA 13's wheel does not look beside
// itself.
inline void Compiler::load_builtins() const {
  Dl_info nvrtc{};
  if (dladdr(nvrtc_.need<void>("nvrtcVersion"), &nvrtc) == 0) return;
  const std::string file = nvrtc.dli_fname;
  const std::string builtins = file.substr(0, file.rfind('/') + 1) + "libnvrtc-builtins.so." +
                               std::to_string(version() / 1000) + "." +
                               std::to_string(version() % 1000 / 10);
  dlopen(builtins.c_str(), RTLD_NOW | RTLD_LOCAL);
}

inline std::string Compiler::compile(const std::string& source, int capability) const {
  load_builtins();
  void* program = nullptr;
  const auto create =
      nvrtc_.need<int(void**, const char*, const char*, int, void*, void*)>("nvrtcCreateProgram");
  if (create(&program, source.c_str(), "kernels.cu", 0, nullptr, nullptr) != 0)
    throw std::runtime_error("NVRTC does not start");
  const std::unique_ptr<void*, int (*)(void**)> owner(
      &program, nvrtc_.need<int(void**)>("nvrtcDestroyProgram"));

  const auto read = [&](const std::string& getter) {
    size_t size = 0;
    const int sized = nvrtc_.need<int(void*, size_t*)>((getter + "Size").c_str())(program, &size);
    std::string bytes(size, '\0');
    if (sized != 0 || nvrtc_.need<int(void*, char*)>(getter.c_str())(program, bytes.data()) != 0) {
      throw std::runtime_error(getter + " failed");
    }
    return bytes;
  };
  // wgmma exists only in Hopper's own target.
  const std::string target =
      "-arch=sm_" + std::to_string(capability) + (capability == 90 ? "a" : "");
  const std::array options = {target.c_str(), "-std=c++17", "-default-device"};
  if (nvrtc_.need<int(void*, int, const char* const*)>("nvrtcCompileProgram")(
          program, options.size(), options.data()) != 0) {
    throw std::runtime_error("NVRTC cannot compile it: " +
                             read("nvrtcGetProgramLog").substr(0, 600));
  }
  return read("nvrtcGetCUBIN");
}

}  // namespace headroom::plugin
