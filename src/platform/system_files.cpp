#include "platform/system_files.h"

#include <fnmatch.h>

#include "core/text.h"

namespace headroom {

Text SystemFiles::text(const fs::path& path) const {
  try {
    return std::string(trim(read_file(root_ / path.relative_path(), 4 * mebibyte)));
  } catch (const Error&) {
    return {};
  }
}

Number SystemFiles::number(const fs::path& path, double factor) const {
  const Number value = parse_number(text(path).value_or(""));
  return value ? Number(*value * factor) : Number();
}

std::vector<fs::path> SystemFiles::glob(const fs::path& pattern) const {
  std::vector<fs::path> matches = {"/"};
  for (const fs::path& step : pattern.relative_path()) {
    std::vector<fs::path> longer;
    for (const fs::path& parent : matches) {
      for (const fs::path& entry : entries_of(root_ / parent.relative_path())) {
        if (fnmatch(step.c_str(), entry.filename().c_str(), 0) == 0) {
          longer.push_back(parent / entry.filename());
        }
      }
    }
    matches = std::move(longer);
  }
  return matches;
}

Text field_of(const Text& text, std::string_view key) {
  constexpr std::string_view separators = ": \t=";
  for (const std::string& line : split(text.value_or(""), '\n')) {
    if (line.starts_with(key) && line.find_first_of(separators, key.size()) == key.size()) {
      const size_t start = line.find_first_not_of(separators, key.size());
      if (start != std::string::npos) return std::string(trim(line.substr(start)));
    }
  }
  return {};
}

Number number_field(const Text& text, std::string_view key, double factor) {
  const auto parts = words(field_of(text, key).value_or(""));
  const Number value = parts.empty() ? Number() : parse_number(parts[0]);
  return value ? Number(*value * factor) : Number();
}

}  // namespace headroom
