#pragma once

#include <optional>
#include <string>
#include <utility>

namespace headroom {

// Returns the type of dataset that pictures at `location` are, and the parameter that takes the
// location. It downloads and unpacks nothing, so it goes by the name alone for a URL or an archive.
// Returns nothing for a file whose name tells nothing.
std::optional<std::pair<std::string, std::string>> guess_dataset(const std::string& location);

}  // namespace headroom
