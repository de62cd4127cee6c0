// Runs a compiler in a plug-in, or the FP16 conversion. Like an adapter, it runs in a process of
// its own, which is this program again.
#pragma once

#include <map>

#include "base/parameters.h"
#include "base/tensor.h"
#include "base/tool.h"

namespace headroom {

inline constexpr const char* compiler_worker_argument = "--compiler-worker";
// This stands in the place of a plug-in's name.
inline constexpr const char* fp16_converter = "fp16";

// The command takes the request's file as one more argument, and writes result.json beside that.
Command native_compiler_command(const std::string& plugin, Device device);

std::map<std::string, std::string> native_compiler_versions(const std::string& plugin,
                                                            const Parameters& parameters,
                                                            Progress& progress);

[[noreturn]] void run_compiler_worker(const std::string& plugin, const std::string& device,
                                      const fs::path& request);

}  // namespace headroom
