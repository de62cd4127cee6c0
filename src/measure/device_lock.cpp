#include "measure/device_lock.h"

#include <pwd.h>
#include <unistd.h>

#include "base/environment.h"

namespace headroom {

// Not in TMPDIR, which may differ between users.
fs::path lock_file(const std::string& key) {
  return fs::path(environment("HEADROOM_LOCK_DIR").value_or("/tmp")) /
         fmt::format("headroom-{}.lock", key);
}

DeviceLock::DeviceLock(const HeadroomGpu* gpu, const std::string& purpose, Progress& progress,
                       bool loads_cpu) {
  const passwd* user = getpwuid(getuid());
  const std::string self =
      fmt::format("process {} of {} ({})", getpid(),
                  user != nullptr ? user->pw_name : std::to_string(getuid()), purpose);
  const auto take = [&](std::optional<FileLock>& lock, const std::string& key,
                        const std::string& name, FileLock::Kind kind) {
    lock.emplace(lock_file(key), kind, self, [&](const std::string& holder) {
      progress.note(fmt::format("Waiting for {}, which is in use by Headroom's {}", name, holder));
    });
  };
  if (gpu != nullptr) take(gpu_, gpu->uuid, gpu->name, FileLock::Kind::exclusive);
  take(cpu_, "cpu", "the CPU",
       gpu != nullptr && !loads_cpu ? FileLock::Kind::shared : FileLock::Kind::exclusive);
}

}  // namespace headroom
