#include "app/remote/shell.h"
#include "base/text.h"

namespace headroom {
namespace {

// With no IFS, the bare variable is expanded as a pattern and in no other way.
constexpr const char* list_matches = R"((IFS=; for pattern; do for path in $pattern; do
    [ ! -e "$path" ] || printf '%s\0' "$path"; done; done))";
// Each as MARK, its path, a NUL, its content, and whether that could be read.
constexpr const char* print_files = R"(for path; do [ ! -f "$path" ] || {
    printf '%s:%s\0' "$mark" "$path"; head -c 4194304 "$path" 2>/dev/null && printf y || printf n; }; done;
    printf '%s:' "$mark")";
constexpr size_t max_paths = 200'000;

Texts not_yet_asked(const std::set<std::string>& questions, std::set<std::string>& asked) {
  Texts fresh =
      filtered(questions, [&](const std::string& path) { return asked.insert(path).second; });
  return fresh;
}

// Empty for a path that would leave the copy.
fs::path place_in_copy(const fs::path& root, const fs::path& path) {
  return path.has_relative_path() && stays_inside(path.relative_path())
             ? root / path.relative_path()
             : fs::path();
}

void copy_contents(RemoteShell& shell, const fs::path& root, const Texts& paths) {
  const std::string mark = shell.run("read files", print_files);
  const std::string output = shell.run("read files", print_files, paths);
  for (size_t start = mark.size(), end = 0; (end = output.find(mark, start)) != std::string::npos;
       start = end + mark.size()) {
    const std::string_view entry = std::string_view(output).substr(start, end - start);
    const size_t name_end = entry.find('\0');
    const fs::path file = place_in_copy(root, entry.substr(0, name_end));
    if (file.empty() || name_end == std::string::npos || !entry.ends_with('y')) continue;
    fs::remove(file);
    make_folders(file.parent_path());
    std::ofstream(file, std::ios::binary)
        << entry.substr(name_end + 1, entry.size() - name_end - 2);
  }
}

}  // namespace

void copy_system_files(RemoteShell& shell, const fs::path& root,
                       const std::function<void(const SystemFiles&)>& reader) {
  for (SystemFiles::Questions asked; asked.files.size() + asked.patterns.size() < max_paths;) {
    const SystemFiles files = SystemFiles::recording(root);
    reader(files);
    const auto patterns = not_yet_asked(files.questions().patterns, asked.patterns);
    const auto paths = not_yet_asked(files.questions().files, asked.files);
    if (patterns.empty() && paths.empty()) return;
    // A folder stands for what has not been read: it is listed, and reads as unknown.
    for (const std::string& match : split(shell.run("list files", list_matches, patterns), '\0')) {
      if (const fs::path place = place_in_copy(root, match); !place.empty() && !fs::exists(place))
        make_folders(place);
    }
    copy_contents(shell, root, paths);
  }
  throw MachineError("{} has over {} files to examine", shell.name(), max_paths);
}

}  // namespace headroom
