#include "base/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <thread>

#include "base/interrupt.h"
#include "base/text.h"

namespace headroom {
namespace {

FileDescriptor open_for_everyone(const fs::path& path) {
  constexpr int flags = O_RDWR | O_NOFOLLOW | O_CLOEXEC;
  if (FileDescriptor made(open(path.c_str(), flags | O_CREAT | O_EXCL, 0666)); made) {
    fchmod(made.get(), 0666);
    return made;
  }
  if (errno != EEXIST) throw file_error("write", path, errno);
  // In a sticky folder such as /tmp, Linux refuses O_CREAT on another user's file.
  return open_file(path, flags);
}

}  // namespace

FileLock::FileLock(const fs::path& path, Kind kind, std::string_view description,
                   const std::function<void(const std::string&)>& on_wait)
    : file_(open_for_everyone(path)) {
  const int operation = (kind == Kind::exclusive ? LOCK_EX : LOCK_SH) | LOCK_NB;
  for (bool told = false; flock(file_.get(), operation) != 0; told = true) {
    if (errno != EWOULDBLOCK) throw file_error("lock", path, errno);
    // Sleeping first gives a holder that has just come the time to describe itself.
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    if (!told) on_wait(one_line(read_all(file_.get(), path, mebibyte)));
    throw_if_interrupted();
  }
  if (ftruncate(file_.get(), 0) != 0 || lseek(file_.get(), 0, SEEK_SET) != 0) {
    throw file_error("write", path, errno);
  }
  // The description is a courtesy: a full disk must not keep the lock from working.
  [[maybe_unused]] const auto written = write(file_.get(), description.data(), description.size());
}

}  // namespace headroom
