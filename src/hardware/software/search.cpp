#include "hardware/software/search.h"

#include "base/environment.h"
#include "base/tool.h"
#include "hardware/platform/host.h"

namespace headroom {
namespace {

// A snapshot must not tell who the user is, so it holds only what lies in the system's folders.
bool is_system_path(const fs::path& path) {
  return any_of(Texts{"/usr/", "/opt/", "/lib/"},
                [&](const std::string& start) { return path.native().starts_with(start); });
}

std::vector<fs::path> absolute_folders(const Text& list) {
  std::vector<fs::path> folders;
  for (const std::string& folder : split(list.value_or(""), ':')) {
    if (folder.starts_with('/')) folders.emplace_back(folder);
  }
  return folders;
}

}  // namespace

SoftwareSearch::SoftwareSearch(SystemFiles files, SdkVariables variables)
    : files_(std::move(files)), variables_(std::move(variables)), is_jetson_(is_tegra(files_)) {}

Text SoftwareSearch::variable(const std::string& name) const {
  if (const auto* given = find_value(variables_, name)) return *given;
  return is_live() ? environment(name.c_str()) : Text();
}

std::optional<fs::path> SoftwareSearch::folder_with(const std::string& file,
                                                    const std::vector<fs::path>& folders) const {
  for (const fs::path& folder : folders) {
    const fs::path pattern = fs::absolute(folder / file).lexically_normal();
    const auto found = (is_system_path(pattern) ? files_ : files_.unrecorded()).glob(pattern);
    if (found.empty()) continue;
    fs::path holder = found.back();
    for (auto depth = std::ranges::count(file, '/'); depth >= 0; --depth)
      holder = holder.parent_path();
    return holder;
  }
  return {};
}

std::vector<fs::path> SoftwareSearch::loader_folders() const {
  std::vector<fs::path> folders = absolute_folders(variable("LD_LIBRARY_PATH"));
  for (const fs::path& list : files_.glob("/etc/ld.so.conf.d/*.conf")) {
    const std::string lines = replace_all(files_.text(list).value_or(""), "\n", ":");
    append(folders, absolute_folders(lines));
  }
  folders.insert(folders.end(), {"/usr/lib/*-linux-gnu", "/usr/lib64", "/usr/lib"});
  return folders;
}

std::optional<fs::path> SoftwareSearch::program(const std::string& name) const {
  const auto folder = folder_with(
      name, contains(name, "/")
                ? std::vector<fs::path>{name.starts_with('/') ? "/" : "."}
                : absolute_folders(variable("PATH").value_or("/usr/local/bin:/usr/bin")));
  if (!folder) return {};
  return contains(name, "/") ? fs::absolute(name) : *folder / name;
}

Text SoftwareSearch::output_of(const Texts& command) const {
  if (!is_live() || !program(command.at(0))) return {};
  const TemporaryFolder folder;
  Progress silent;
  const ChildExit exit = run_tool({command}, folder.path() / "output", "", silent);
  if (!exit.succeeded()) return {};
  return std::string(trim(read_file(folder.path() / "output", mebibyte)));
}

}  // namespace headroom
