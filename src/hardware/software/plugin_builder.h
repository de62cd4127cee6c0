// Compiles a plug-in against this machine's SDK on first use, and again when either has changed.
// The sources are built into the binary, so it needs only the SDK and a C++ compiler.
#pragma once

#include "base/progress.h"
#include "hardware/software/sdks.h"

namespace headroom {

// Returns the file of any plug-in, after compiling it if need be. `variables` add to those that
// `install_plugin` was given. It throws MissingSoftware if the plug-in cannot be had.
fs::path provide_plugin(const std::string& name, Progress& progress,
                        const SdkVariables& variables = {});

// Returns a plug-in's table, for code that has no Progress. A build is told on standard error.
const void* load_or_build_plugin(const std::string& name, const char* entry_point,
                                 uint32_t abi_version);

// Tells whether `provide_plugin` would find the plug-in ready, or have to compile it. It builds
// nothing, and throws MissingSoftware as that would.
bool is_plugin_ready(const std::string& name, const SoftwareSearch& search);

// Returns what this machine lacks for a plug-in, with the fix, or nothing if it can be had.
Text why_no_plugin(const std::string& name);

// Builds a plug-in into the user's own folder, and remembers `variables` for later builds.
fs::path install_plugin(const Sdk& sdk, const SdkVariables& variables, Progress& progress);

}  // namespace headroom
