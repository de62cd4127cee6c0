// Records and messages get shared, so credentials are taken out of everything that enters them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/text.h"

namespace headroom {

// Masks the user, password and query of every URL, the value in `...token=VALUE` and the like, the
// tokens of well-known services, and the value of HF_TOKEN.
std::string redact(std::string_view text);

// Redacts a command line. It also masks what follows a flag that names a secret, the values of
// headers and JSON keys that do, words that look random, and the values of such variables of the
// environment. It looks into an argument that is itself a command, as after `sh -c`.
Texts redact_command(const Texts& arguments);

// Redacts every string, and masks the values of keys that name a secret.
Json redact_json(const Json& value);

}  // namespace headroom
