// Platforms, presets, adapters and the report's style are built into the binary, so that it is one
// file.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>

#include "base/error.h"
#include "base/ranges.h"

namespace headroom {

struct EmbeddedFile {
  std::string_view path;  // This is its path in the source tree.
  std::string_view content;
};

// Returns the files sorted by path. The build generates this function.
std::span<const EmbeddedFile> embedded_files();

// Returns the content of a file that must be among them.
inline std::string_view embedded_file(std::string_view path) {
  const auto* found = find_in(embedded_files(), path, &EmbeddedFile::path);
  ensure(found != nullptr, "a file that is built in");
  return found->content;
}

}  // namespace headroom
