// A target is the machine that a model is compiled for.
#pragma once

#include "base/tensor.h"
#include "hardware/platform/catalog.h"

namespace headroom {

struct Target {
  std::string name;
  Device device;
  std::string architecture;
  // The target is this machine, on which the result can then run.
  bool native = false;
  Text compute_capability;
  Number memory_mb;
  Texts flags;
  Text cpu_core;
  // Its CPU may add INT8 products in 16 bits, as x86 does without VNNI.
  bool saturates_int8 = false;
  // This names this machine's processor and GPU, so that a cache on a shared disk serves no other.
  std::string hardware;
};

// Returns the platform that the `platform` block names, or else this machine.
Target find_target(const Parameters& platform, const Catalog& catalog, Device device);

// Returns the form of Target in python/adapters/protocol.py.
Json request_json(const Target& target);

}  // namespace headroom
