#pragma once

#include <optional>

#include "base/file_lock.h"
#include "base/progress.h"
#include "headroom/cuda_plugin.h"

namespace headroom {

// Returns a path that is the same for every user of this machine.
fs::path lock_file(const std::string& key);

// Keeps other Headroom runs, of any user, off a device while it is measured. A run on a GPU also
// needs an undisturbed host thread, so it shares the CPU with other GPUs' runs but with no CPU run.
class DeviceLock {
 public:
  // `gpu` is null for the CPU. Waits if it must, and says for whom.
  DeviceLock(const HeadroomGpu* gpu, const std::string& purpose, Progress& progress,
             bool loads_cpu = false);

 private:
  std::optional<FileLock> gpu_;
  std::optional<FileLock> cpu_;
};

}  // namespace headroom
