// This decides which TensorRT serves this machine: the installed one, or else TensorRT-RTX from
// PyPI.
#pragma once

#include "base/parameters.h"
#include "base/progress.h"
#include "hardware/software/search.h"
#include "record/context.h"

namespace headroom {

inline constexpr const char* tensorrt_plugin = "tensorrt";
inline constexpr const char* rtx_plugin = "tensorrt_rtx";

struct InstalledTensorRt {
  fs::path folder;
  fs::path file;
  int64_t major = 0;
};

// Finds TensorRT 10 or 11 with all three of its libraries, in HEADROOM_TENSORRT if that is set. It
// throws MissingSoftware otherwise.
InstalledTensorRt find_installed_tensorrt(const SoftwareSearch& search);
// These return the commands that install TensorRT, and the CUDA toolkit that it needs.
std::string tensorrt_fix(const SoftwareSearch& search);
std::string toolkit_fix(const SoftwareSearch& search);

struct TensorRtSource {
  // It names the library for a person, as in "TensorRT 10".
  std::string title;
  std::string plugin;
  // Only one of these is set: the libraries' folder, or their list in python/libraries.
  fs::path folder = {};
  std::string wheels = {};
};

// Decides without installing or building anything, and throws MissingSoftware if no TensorRT can
// be had. A Jetson takes only JetPack's, so it needs no `gpu`.
TensorRtSource choose_tensorrt(const SoftwareSearch& search, const std::optional<GpuInfo>& gpu);

// Installs and builds what is needed, sets the parameter `library` to TensorRT's folder, and
// returns the plug-in that can call it.
fs::path provide_tensorrt(Parameters& parameters, Progress& progress);

}  // namespace headroom
