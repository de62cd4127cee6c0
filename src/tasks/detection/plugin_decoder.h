#pragma once

#include "base/plugin_manifest.h"
#include "tasks/detection/decoder.h"
#include "tasks/presets.h"

namespace headroom {

// A detector whose outputs a plug-in from outside the tree reads.
TaskType plugin_task(const PluginManifest& manifest);

}  // namespace headroom
