#include "record/timing.h"

#include <fmt/format.h>

namespace headroom {

std::string describe_sizes(const Timing& timing) {
  std::string text = fmt::format("batch {}", timing.batch);
  for (const auto& [name, size] : timing.axes) text += fmt::format(", {} {}", name, size);
  return text;
}

}  // namespace headroom
