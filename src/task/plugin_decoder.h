#pragma once

#include "core/plugin_manifest.h"
#include "task/presets.h"

namespace headroom {

// A detector whose outputs a plug-in from outside the tree reads.
TaskType plugin_task(const PluginManifest& manifest);

}  // namespace headroom
