#include "base/resource/archive.h"
#include "base/text.h"
#include "hardware/doctor/inspect.h"

namespace headroom {
namespace {

std::string without_identity(const fs::path& path, const std::string& content) {
  std::string kept;
  for (std::string line : split(content, '\n')) {
    // On Arm, /proc/cpuinfo ends with the board's serial number.
    if (path == "/proc/cpuinfo" && !line.starts_with("model name")) continue;
    if (path == "/etc/os-release" && !line.starts_with("PRETTY_NAME")) continue;
    if (path == "/etc/nvpmodel.conf") line = line.substr(0, line.find('#'));
    if (!trim(line).empty()) kept += line + '\n';
  }
  return kept;
}

}  // namespace

std::string make_snapshot(const SystemFiles& files) {
  const auto& seen = files.recorded();
  std::map<fs::path, std::string> entries;
  for (auto entry = seen.begin(); entry != seen.end(); ++entry) {
    // Paths sort by their steps, so a folder's entries come straight after it.
    const auto next = std::next(entry);
    if (next != seen.end() && next->first.string().starts_with(entry->first.string() + "/"))
      continue;
    entries[entry->first.relative_path()] = without_identity(entry->first, entry->second);
  }
  return make_archive(entries);
}

}  // namespace headroom
