#pragma once

#include "core/files.h"
#include "record/record.h"

namespace headroom {

void to_json(Json& json, const Record& value);
void from_json(const Json& json, Record& value);
void from_json(const Json& json, RuntimeInfo& value);

// As result.json holds it.
std::string record_text(const Record& record);
Record load_record(const fs::path& path);

}  // namespace headroom
