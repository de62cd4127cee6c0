#include "base/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include "base/text.h"

namespace headroom {
namespace {

thread_local ReadLog* read_log = nullptr;

}  // namespace

ReadLog::ReadLog() { read_log = this; }
ReadLog::~ReadLog() { read_log = nullptr; }

FileDescriptor::~FileDescriptor() {
  if (fd_ >= 0) close(fd_);
}

Error file_error(std::string_view verb, const fs::path& path, int error_number) {
  constexpr std::array machine_faults = {ENOSPC, EDQUOT, EFBIG, EIO, ENOMEM, EMFILE, ENFILE};
  return {contains(machine_faults, error_number) ? ExitCode::machine_cannot : ExitCode::bad_input,
          fmt::format("cannot {} {}: {}", verb, path.string(),
                      std::generic_category().message(error_number))};
}

FileDescriptor open_file(const fs::path& path, int flags) {
  FileDescriptor file(open(path.c_str(), flags | O_CLOEXEC, 0666));
  if (!file) throw file_error((flags & O_ACCMODE) == O_RDONLY ? "read" : "write", path, errno);
  if (read_log != nullptr && (flags & O_ACCMODE) == O_RDONLY) read_log->files.insert(path);
  return file;
}

std::ifstream open_stream(const fs::path& path) {
  if (fs::is_directory(path)) throw file_error("read", path, EISDIR);
  std::ifstream stream(path, std::ios::binary);
  if (!stream) throw file_error("read", path, errno);
  if (read_log != nullptr) read_log->files.insert(path);
  return stream;
}

std::string read_all(int fd, const fs::path& name, size_t max_bytes) {
  std::string bytes;
  std::array<char, 65536> buffer;
  while (true) {
    const ssize_t count = read(fd, buffer.data(), buffer.size());
    if (count == 0) return bytes;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw file_error("read", name, errno);
    bytes.append(buffer.data(), count);
    if (bytes.size() > max_bytes) {
      throw InputError("{} is larger than the limit of {} MiB", name.string(),
                       max_bytes / mebibyte);
    }
  }
}

void write_all(int fd, const fs::path& name, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw file_error("write", name, errno);
    bytes.remove_prefix(count);
  }
}

std::string read_file(const fs::path& path, size_t max_bytes) {
  return read_all(open_file(path, O_RDONLY).get(), path, max_bytes);
}

void write_atomically(const fs::path& path, std::string_view bytes) {
  const fs::path folder = fs::absolute(path).parent_path();
  make_folders(folder);
  const TemporaryFolder scratch(folder);
  const fs::path draft = scratch.path() / path.filename();
  const FileDescriptor file = open_file(draft, O_WRONLY | O_CREAT);
  write_all(file.get(), path, bytes);
  if (fsync(file.get()) != 0 || rename(draft.c_str(), path.c_str()) != 0) {
    throw file_error("write", path, errno);
  }
}

void make_folders(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw file_error("make the folder", folder, error.value());
}

std::string extension_of(const fs::path& path) { return lower(path.extension().string()); }

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(folder, unreadable)) entries.push_back(entry);
  std::ranges::sort(entries);
  return entries;
}

bool stays_inside(const fs::path& relative) {
  return !relative.empty() && relative.is_relative() &&
         relative.native().find('\0') == std::string::npos &&
         std::find(relative.begin(), relative.end(), "..") == relative.end();
}

bool resolves_inside(const fs::path& path, const fs::path& folder) {
  return stays_inside(fs::weakly_canonical(path).lexically_relative(fs::weakly_canonical(folder)));
}

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  std::string name = parent / ".headroom-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw file_error("write in", parent, errno);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace headroom
