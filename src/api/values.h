// Converts between a task's values and the library's.
#pragma once

#include "headroom/headroom.h"
#include "runtime/runner.h"
#include "tasks/signature.h"

namespace headroom::api {

Image public_image(const headroom::Image& image);
ValueInfo public_info(const ValueSpec& spec);
Result public_result(headroom::Values outputs, const Legend& legend);

// These check and copy what a caller has given.
SharedImage own_value(const Image& given);
headroom::Audio own_value(const Audio& given);
Objects own_value(const std::vector<Object>& given);
// A tensor becomes a picture if that is the `wanted` kind.
headroom::Value own_value(const Value& given, headroom::ValueKind wanted, Runner& runner);

}  // namespace headroom::api
