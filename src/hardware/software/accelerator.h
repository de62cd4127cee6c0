// This finds whether a machine has a GPU, and which runtimes can use it. Finding out installs
// nothing.
#pragma once

#include "hardware/software/search.h"
#include "record/device_state.h"

namespace headroom {

struct GpuRuntime {
  // It names the runtime for a person. It is empty if the runtime cannot be had.
  std::string title = {};
  // If the runtime cannot be had, this says why and gives the fix.
  std::string lack = {};

  explicit operator bool() const { return !title.empty(); }
};

struct Accelerator {
  // This is the first GPU's name, if the driver lets Headroom use it.
  Text gpu = {};
  // Otherwise this says why not, as in "this machine has no NVIDIA GPU".
  std::string absence = {};
  // The machine has a GPU that should work and does not. `absence` then gives the fix.
  bool is_broken = false;

  GpuRuntime tensorrt = {};
  GpuRuntime onnxruntime = {};
  // It is true if the LibTorch plug-in is there already, and is not for the CPU alone.
  bool has_libtorch = false;
};

Accelerator find_accelerator();

// Returns what is wrong with the driver of a GPU that CUDA cannot use, or nothing if the machine
// has no NVIDIA GPU or the user has hidden it. `failure` is what CUDA said, if it was asked.
std::optional<SoftwareProblem> driver_problem(const SoftwareSearch& search, const Text& failure);

}  // namespace headroom
