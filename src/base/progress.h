#pragma once

#include <optional>
#include <string_view>

namespace headroom {

// Long work reports here how far it has come. This base class shows nothing.
class Progress {
 public:
  virtual ~Progress() = default;
  // `fraction` is empty when the end is not known.
  virtual void update(std::string_view /*activity*/, std::optional<double> /*fraction*/) {}
  // Shows a line that stays on the screen.
  virtual void note(std::string_view /*message*/) {}
};

}  // namespace headroom
