// Platforms, presets, adapters and the report's style are built into the binary, so that it is one
// file.
#pragma once

#include <span>
#include <string_view>

namespace headroom {

struct EmbeddedFile {
  std::string_view path;  // As in the source tree.
  std::string_view content;
};

// Sorted by path. The build generates this function.
std::span<const EmbeddedFile> embedded_files();

}  // namespace headroom
