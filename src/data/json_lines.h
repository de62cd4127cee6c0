#pragma once

#include <functional>

#include "base/files.h"
#include "base/json.h"
#include "base/text.h"

namespace headroom {

// Tells by its name whether a file of samples has a JSON object on each line.
bool is_json_lines(const fs::path& file);
// Visits each line's object with its place, and passes over empty lines.
void for_each_object(const fs::path& file,
                     const std::function<bool(const Json&, const std::string& where)>& visit);
Texts keys_of(const Json& object);

}  // namespace headroom
