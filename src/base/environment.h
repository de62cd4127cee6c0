#pragma once

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>

#include "base/sudo.h"

namespace headroom {

// An empty variable counts as unset.
inline std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return {};
  return value;
}

// Under sudo, this is the home of the user who called it.
inline std::optional<std::string> user_home() {
  if (const auto& user = sudo_user()) return user->home;
  return environment("HOME");
}

// Returns Headroom's folder under an XDG base directory, such as ("XDG_CACHE_HOME", ".cache").
inline std::optional<std::filesystem::path> user_folder(const char* variable, const char* usual) {
  if (const auto base = environment(variable)) return std::filesystem::path(*base) / "headroom";
  if (const auto home = user_home()) return std::filesystem::path(*home) / usual / "headroom";
  return {};
}

}  // namespace headroom
