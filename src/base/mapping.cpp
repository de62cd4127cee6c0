#include "base/mapping.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace headroom {

Mapping Mapping::read_only(const fs::path& path) {
  return {open_file(path, O_RDONLY | O_NONBLOCK).get(), path, false};
}

Mapping Mapping::shared(int fd) { return {fd, "shared memory", true}; }

Mapping::Mapping(int fd, const fs::path& name, bool writable) {
  struct stat status{};
  if (fstat(fd, &status) != 0) throw file_error("read", name, errno);
  if (!S_ISREG(status.st_mode)) throw InputError("{} is not a regular file", name.string());
  size_ = status.st_size;
  if (size_ == 0) return;
  address_ = mmap(nullptr, size_, writable ? PROT_READ | PROT_WRITE : PROT_READ,
                  writable ? MAP_SHARED : MAP_PRIVATE, fd, 0);
  if (address_ == MAP_FAILED) throw file_error("read", name, errno);
}

Mapping::~Mapping() {
  if (size_ > 0) munmap(address_, size_);
}

FileDescriptor make_memory_file(size_t size) {
  FileDescriptor file(memfd_create("headroom", MFD_CLOEXEC));
  if (!file || ftruncate(file.get(), static_cast<off_t>(size)) != 0) {
    throw file_error("allocate", "shared memory", errno);
  }
  return file;
}

}  // namespace headroom
