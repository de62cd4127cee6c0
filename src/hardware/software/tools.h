// These find the compiler that builds plug-ins, and the Python that installs converters.
#pragma once

#include "hardware/software/search.h"

namespace headroom {

struct FoundTool {
  fs::path program;
  std::string version;
};

// Each throws MissingSoftware if the machine has none that is good enough.
FoundTool find_compiler(const SoftwareSearch& search);
// If python3 is later than 3.`newest_minor`, this looks for an earlier one such as python3.12.
FoundTool find_base_python(const SoftwareSearch& search, std::optional<int> newest_minor = {});

}  // namespace headroom
