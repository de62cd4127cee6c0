// What Ultralytics' exports say of themselves.
#pragma once

#include "base/files.h"
#include "base/json.h"

namespace headroom {

// `task`, `names`, `imgsz`, `kpt_shape`, `end2end` and `args`, as far as the file has them.
Json read_ultralytics_metadata(const fs::path& model, const std::string& format);

}  // namespace headroom
