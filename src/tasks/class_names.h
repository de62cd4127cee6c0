// Reads the files in which models' makers list their classes.
#pragma once

#include "base/files.h"

namespace headroom {

// Returns the names in the order of the model's outputs. The file has a name on each line, with or
// without its number, or is a list or a map in JSON or YAML. A number that it skips names itself.
std::vector<std::string> load_class_names(const fs::path& path);

}  // namespace headroom
