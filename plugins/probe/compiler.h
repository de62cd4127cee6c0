#pragma once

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
  Library nvrtc_;
};

std::string memory_kernels_source();
inline constexpr unsigned word_multiplier = 2654435761U;

}  // namespace headroom::plugin
