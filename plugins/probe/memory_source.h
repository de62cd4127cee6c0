#pragma once

#include <string>

namespace headroom::plugin {

std::string memory_kernels_source();
inline constexpr unsigned word_multiplier = 2654435761U;

}  // namespace headroom::plugin
