// This tells how much memory a model's weights could have.
#pragma once

#include "base/parameters.h"
#include "base/tensor.h"
#include "hardware/platform/system_files.h"
#include "record/platform.h"

namespace headroom {

struct AvailableMemory {
  int64_t bytes = 0;
  // The name ends a sentence such as "It needs 3 of the 5 GB ...".
  std::string name;
  // This is false for a card's own memory, which holds only what runs on the card.
  bool is_system = true;
};

// Returns what could be had without swapping, within a container's limit.
std::optional<AvailableMemory> free_system_memory(const SystemFiles& files);
// Returns nothing if there is no such GPU. An integrated one has the system's memory.
std::optional<AvailableMemory> free_memory(Device device);
// Returns what the platform has free when it runs nothing else.
std::optional<AvailableMemory> platform_memory(const PlatformInfo& platform);

// Returns the memory that `device` has on the platform that a `platform` block names. It returns
// nothing if the block names none, or if the definitions would have to be downloaded.
std::optional<AvailableMemory> memory_of_named(const Parameters& platform, Device device);

}  // namespace headroom
