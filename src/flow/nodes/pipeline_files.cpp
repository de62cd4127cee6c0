#include <algorithm>
#include <iomanip>
#include <sstream>

#include "base/text.h"
#include "flow/nodes/types.h"

namespace headroom::flow {

std::vector<fs::path> locations_in(const std::string& pipeline, const std::string& element) {
  constexpr std::string_view property = "location=";
  std::vector<fs::path> files;
  for (const std::string& part : split(pipeline, '!')) {
    const size_t at = part.find(property, part.find(element));
    if (at == std::string::npos || !contains(words(part), element)) continue;
    std::istringstream rest(part.substr(at + property.size()));
    std::string file;
    rest >> std::quoted(file, rest.peek() == '\'' ? '\'' : '"');
    files.emplace_back(file);
  }
  return files;
}

std::vector<fs::path> files_matching(const fs::path& location) {
  constexpr const char* digits = "0123456789";
  const std::string pattern = location.filename();
  const size_t start = pattern.find('%');
  const size_t letter = pattern.find_first_not_of(digits, start + 1);
  if (start == std::string::npos || letter == std::string::npos) return {location};
  std::vector<fs::path> files = entries_of(fs::absolute(location).parent_path());
  std::erase_if(files, [&](const fs::path& file) {
    const std::string name = file.filename();
    const size_t end = std::min(name.find_first_not_of(digits, start), name.size());
    return !name.starts_with(pattern.substr(0, start)) || end == start ||
           name.substr(end) != pattern.substr(letter + 1);
  });
  return files;
}

}  // namespace headroom::flow
