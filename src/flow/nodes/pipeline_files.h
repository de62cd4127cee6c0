// These functions find the files that a GStreamer pipeline names.
#pragma once

#include "base/files.h"

namespace headroom::flow {

// Returns the `location` of each element of this kind, such as filesink.
std::vector<fs::path> locations_in(const std::string& pipeline, const std::string& element);

// Returns the files that a location such as `clip%05d.mp4` stands for, as far as they exist.
std::vector<fs::path> files_matching(const fs::path& location);

}  // namespace headroom::flow
