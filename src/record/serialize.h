#pragma once

#include "base/files.h"
#include "record/record.h"

namespace headroom {

void to_json(Json& json, const Record& value);
void from_json(const Json& json, Record& value);
void from_json(const Json& json, RuntimeInfo& value);
void to_json(Json& json, const Context& value);
void from_json(const Json& json, Context& value);
void to_json(Json& json, const ModelInfo& value);
void from_json(const Json& json, ModelInfo& value);
void to_json(Json& json, const Probe& value);
void from_json(const Json& json, Probe& value);
void to_json(Json& json, const Ceiling& value);
void from_json(const Json& json, Ceiling& value);
void to_json(Json& json, const DeviceState& value);
void from_json(const Json& json, DeviceState& value);

// As result.json holds it.
std::string record_text(const Record& record);
// `origin` names it in errors.
Record read_record(const Json& json, const std::string& origin);
Record load_record(const fs::path& path);

}  // namespace headroom
