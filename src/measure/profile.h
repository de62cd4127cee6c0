#pragma once

#include "base/progress.h"
#include "hardware/telemetry/sampler.h"
#include "measure/job.h"

namespace headroom {

enum class ProfileDepth { layers, kernels };

inline constexpr const char* no_cupti_plugin =
    "Kernels were not profiled: this build of Headroom has no cupti plug-in.";

// Adds the time of each layer, kernel and call to `record`, from processes of their own, and
// returns a trace for Perfetto. What fails is noted in the profile, and costs nothing that was
// measured.
std::string profile_model(Job job, ProfileDepth depth, const DeviceSensors& sensors, Record& record,
                          Progress& progress);

}  // namespace headroom
