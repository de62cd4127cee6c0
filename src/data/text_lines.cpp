#include "data/text_lines.h"

#include "base/text.h"
#include "base/unicode.h"

namespace headroom {

std::vector<std::string> read_text_lines(const fs::path& file, size_t max_bytes) {
  const std::string bytes = read_file(file, max_bytes);
  const std::string_view content = without_bom(bytes);
  std::vector<std::string> lines = split(content, contains(content, "\n") ? '\n' : '\r');
  for (size_t i = 0; i < lines.size(); ++i) {
    if (lines[i].ends_with('\r')) lines[i].pop_back();
    if (!is_utf8(lines[i]) || lines[i].find('\0') != std::string::npos)
      throw InputError("{}:{}: this is not UTF-8; save the file as that", file.string(), i + 1);
  }
  return lines;
}

}  // namespace headroom
