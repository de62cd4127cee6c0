#include "probe/memory_source.h"

#include "kernel_sources.h"

namespace headroom::plugin {

std::string memory_kernels_source() {
  return "#define MULTIPLIER " + std::to_string(word_multiplier) + "u\n" + memory_source;
}

}  // namespace headroom::plugin
