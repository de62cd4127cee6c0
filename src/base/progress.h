#pragma once

#include <optional>
#include <string_view>

namespace headroom {

// Where long work says how far it is. This base class shows nothing.
class Progress {
 public:
  virtual ~Progress() = default;
  // `fraction` is empty when the end is not known.
  virtual void update(std::string_view /*activity*/, std::optional<double> /*fraction*/) {}
  // A line that stays.
  virtual void note(std::string_view /*message*/) {}
};

}  // namespace headroom
