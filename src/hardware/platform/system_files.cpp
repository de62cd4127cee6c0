#include "hardware/platform/system_files.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "base/text.h"

namespace headroom {

SystemFiles SystemFiles::recording(fs::path root) {
  SystemFiles files(std::move(root));
  files.recorded_ = std::make_shared<std::map<fs::path, std::string>>();
  files.questions_ = std::make_shared<Questions>();
  return files;
}

SystemFiles SystemFiles::unrecorded() const {
  SystemFiles files = *this;
  files.recorded_.reset();
  return files;
}

Text SystemFiles::text(const fs::path& path) const {
  if (questions_) questions_->files.insert(path);
  const fs::path file = root_ / path.relative_path();
  try {
    // A link in a copied tree would otherwise read this machine, and pass it off as the other.
    if (root_ != "/" && !resolves_inside(file, root_)) return {};
    const FileDescriptor node = open_file(file, O_RDONLY | O_NONBLOCK);
    std::string content(trim(read_all(node.get(), file, 4 * mebibyte)));
    if (recorded_) (*recorded_)[path] = content;
    return content;
  } catch (const std::runtime_error&) {
    return {};
  }
}

Number SystemFiles::number(const fs::path& path, double factor) const {
  const Number value = parse_number(text(path).value_or(""));
  return value ? Number(*value * factor) : Number();
}

std::vector<fs::path> SystemFiles::glob(const fs::path& pattern) const {
  if (questions_) questions_->patterns.insert(pattern);
  std::vector<fs::path> matches = {"/"};
  for (const fs::path& step : pattern.relative_path()) {
    std::vector<fs::path> longer;
    for (const fs::path& parent : matches) {
      if (std::error_code unreadable; step.native().find_first_of("*?[") == std::string::npos) {
        if (fs::exists(root_ / parent.relative_path() / step, unreadable))
          longer.push_back(parent / step);
        continue;
      }
      for (const fs::path& entry : entries_of(root_ / parent.relative_path())) {
        if (fnmatch(step.c_str(), entry.filename().c_str(), 0) == 0) {
          longer.push_back(parent / entry.filename());
        }
      }
    }
    matches = std::move(longer);
  }
  for (const fs::path& match : matches) {
    if (recorded_) recorded_->try_emplace(match);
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
