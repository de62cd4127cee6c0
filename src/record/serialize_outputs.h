// JSON for the sections that show a model's outputs, a language model's needs, and a suite.
#pragma once

#include "base/json.h"
#include "record/language.h"
#include "record/suite.h"

namespace headroom {

void to_json(Json& json, const Outputs& value);
void from_json(const Json& json, Outputs& value);
void to_json(Json& json, const PrecisionCurve& value);
void from_json(const Json& json, PrecisionCurve& value);
void to_json(Json& json, const ClassPrecision& value);
void from_json(const Json& json, ClassPrecision& value);
void to_json(Json& json, const QualityFigure& value);
void from_json(const Json& json, QualityFigure& value);
void to_json(Json& json, const LanguageModel& value);
void from_json(const Json& json, LanguageModel& value);
void to_json(Json& json, const SuiteRow& value);
void from_json(const Json& json, SuiteRow& value);

}  // namespace headroom
