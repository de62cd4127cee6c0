#pragma once

namespace headroom::flow {

// The plug-in's file follows this argument.
inline constexpr const char* plugin_host_argument = "--flow-plugin";

// This is the main function of the process that runs a user's node from a plug-in.
[[noreturn]] void run_plugin_host(const char* file);

}  // namespace headroom::flow
