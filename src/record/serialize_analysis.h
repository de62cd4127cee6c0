// JSON for the sections that `explain` and `compare` work with.
#pragma once

#include "record/record.h"

namespace headroom {

void to_json(Json& json, const Activity& value);
void from_json(const Json& json, Activity& value);
void to_json(Json& json, const Layer& value);
void from_json(const Json& json, Layer& value);
void to_json(Json& json, const Profile& value);
void from_json(const Json& json, Profile& value);
void to_json(Json& json, const ShapeChanges& value);
void from_json(const Json& json, ShapeChanges& value);
void to_json(Json& json, const Program& value);
void from_json(const Json& json, Program& value);
void to_json(Json& json, const Import& value);
void from_json(const Json& json, Import& value);
void to_json(Json& json, const ProfiledGemm& value);
void from_json(const Json& json, ProfiledGemm& value);
void to_json(Json& json, const LlmResult& value);
void from_json(const Json& json, LlmResult& value);
void to_json(Json& json, const Request& value);
void from_json(const Json& json, Request& value);
void to_json(Json& json, const Tegrastats& value);
void from_json(const Json& json, Tegrastats& value);
void to_json(Json& json, const ModelWork& value);
void from_json(const Json& json, ModelWork& value);
void to_json(Json& json, const Roofline& value);
void from_json(const Json& json, Roofline& value);
void to_json(Json& json, const Side& value);
void from_json(const Json& json, Side& value);
void to_json(Json& json, const Comparison& value);
void from_json(const Json& json, Comparison& value);

}  // namespace headroom
