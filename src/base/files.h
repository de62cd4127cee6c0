// These functions read and write files, with errors that name the file and the cause.
#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"

namespace headroom {

namespace fs = std::filesystem;

inline constexpr size_t mebibyte = size_t{1} << 20;

class FileDescriptor {
 public:
  explicit FileDescriptor(int fd = -1) : fd_(fd) {}
  FileDescriptor(FileDescriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~FileDescriptor();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_;
};

// Returns an error that reads "cannot VERB PATH: CAUSE". A full or failing disk is the machine's
// fault, the rest the user's.
Error file_error(std::string_view verb, const fs::path& path, int error_number);

FileDescriptor open_file(const fs::path& path, int flags);
std::ifstream open_stream(const fs::path& path);
// Reads to the end. `name` stands in errors.
std::string read_all(int fd, const fs::path& name, size_t max_bytes);
void write_all(int fd, const fs::path& name, std::string_view bytes);
std::string read_file(const fs::path& path, size_t max_bytes);

// Readers see the old content or the new, never a part. Makes missing folders.
void write_atomically(const fs::path& path, std::string_view bytes);

void make_folders(const fs::path& folder);
// Returns the extension in lower case, with its dot.
std::string extension_of(const fs::path& path);
// Returns the entries sorted. A folder that is missing or unreadable has no entries.
std::vector<fs::path> entries_of(const fs::path& folder);

// Returns whether a name from someone else's file is relative and free of "..".
bool stays_inside(const fs::path& relative);
// Returns whether `path` lies in `folder` once links are followed.
bool resolves_inside(const fs::path& path, const fs::path& folder);

// Notes which files this thread opens for reading while it lives, to learn what a reader needs.
class ReadLog {
 public:
  ReadLog();
  ReadLog(const ReadLog&) = delete;
  ReadLog& operator=(const ReadLog&) = delete;
  ~ReadLog();

  std::set<fs::path> files;
};

// This makes a new folder, and removes it with its content at the end of the scope.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const fs::path& parent = fs::temp_directory_path());
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

}  // namespace headroom
