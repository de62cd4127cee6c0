#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "base/files.h"

namespace headroom {

// This maps a file into memory. Pages that are never touched cost nothing, so a model's weights can
// be skipped.
class Mapping {
 public:
  static Mapping read_only(const fs::path& path);
  // Writes are seen by every process that maps the same file.
  static Mapping shared(int fd);

  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  std::span<std::byte> bytes() const { return {static_cast<std::byte*>(address_), size_}; }
  std::string_view view() const { return {static_cast<const char*>(address_), size_}; }

 private:
  Mapping(int fd, const fs::path& name, bool writable);

  void* address_ = nullptr;
  size_t size_ = 0;
};

// Returns a zero-filled file with no name, which a child process can inherit.
FileDescriptor make_memory_file(size_t size);

}  // namespace headroom
