// Reads the files in which models' makers list their classes.
#pragma once

#include "base/files.h"
#include "base/parameters.h"

namespace headroom {

// Returns the names in the order of the model's outputs. The file has a name on each line, with or
// without its number, or is a list or a map in JSON or YAML. A number that it skips names itself.
Texts load_class_names(const fs::path& path);
// These are class_names and class_names_file.
ParameterSpecs class_name_parameters();
// Tells whether the wrapper has those parameters, and neither is set.
bool lacks_class_names(const Parameters& parameters);
// Returns the names that those give, which may be none.
Texts given_class_names(const Parameters& parameters);

}  // namespace headroom
