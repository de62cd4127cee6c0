#pragma once

#include <functional>

#include "base/text.h"

namespace headroom::viewer {

// A server calls these from its own threads.
struct Health {
  // This returns a line for each thing that is wrong with the flow now.
  std::function<Texts()> faults;
  // This returns the flow's figures in Prometheus's text format.
  std::function<std::string()> metrics;
};

}  // namespace headroom::viewer
