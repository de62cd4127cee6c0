#include "measure/device_lock.h"

#include <pwd.h>
#include <unistd.h>

#include "core/environment.h"

namespace headroom {

DeviceLock::DeviceLock(const HeadroomGpu* gpu, const std::string& purpose, Progress& progress,
                       bool loads_cpu) {
  // Not TMPDIR, which may differ between users.
  const fs::path folder = environment("HEADROOM_LOCK_DIR").value_or("/tmp");
  const passwd* user = getpwuid(getuid());
  const std::string self =
      fmt::format("process {} of {} ({})", getpid(),
                  user != nullptr ? user->pw_name : std::to_string(getuid()), purpose);
  const auto take = [&](std::optional<FileLock>& lock, const std::string& key,
                        const std::string& name, FileLock::Kind kind) {
    lock.emplace(
        folder / fmt::format("headroom-{}.lock", key), kind, self, [&](const std::string& holder) {
          progress.note(
              fmt::format("Waiting for {}, which is in use by Headroom's {}", name, holder));
        });
  };
  if (gpu != nullptr) take(gpu_, gpu->uuid, gpu->name, FileLock::Kind::exclusive);
  take(cpu_, "cpu", "the CPU",
       gpu != nullptr && !loads_cpu ? FileLock::Kind::shared : FileLock::Kind::exclusive);
}

}  // namespace headroom
