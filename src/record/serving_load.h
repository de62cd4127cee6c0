// Names a load of a server, for reports and findings.
#pragma once

#include <fmt/format.h>

#include "record/serving.h"
#include "record/units.h"

namespace headroom {

// Returns a text such as "8 clients" or "2.50 requests/s".
inline std::string describe_load(const ServingLoad& load) {
  if (load.rate_per_s) return format_quantity(load.rate_per_s, "requests/s");
  if (!load.clients) return "the logged load";
  return fmt::format("{} client{}", *load.clients, load.clients == 1 ? "" : "s");
}

}  // namespace headroom
