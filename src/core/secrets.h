// Records and messages get shared, so credentials are taken out of everything that enters them.
#pragma once

#include <string>
#include <string_view>

#include "core/json.h"

namespace headroom {

// Masks the user, password and query of every URL, the value in `...token=VALUE` and the like, and
// the value of HF_TOKEN.
std::string redact(std::string_view text);

// Redacts every string, and masks the values of keys that name a secret.
Json redact_json(const Json& value);

}  // namespace headroom
