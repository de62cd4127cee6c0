#include <sys/utsname.h>

#include <map>
#include <regex>

#include "app/remote/file_transfer.h"
#include "app/remote/shell.h"
#include "base/environment.h"
#include "base/resource/digest.h"
#include "base/text.h"
#include "base/tool.h"
#include "hardware/software/sdks.h"

namespace headroom {
namespace {

// From a path in an installation to the file that goes there.
using Bundle = std::map<fs::path, fs::path>;

constexpr const char* bundled_folder = "lib/headroom/bundled";

// By their names, without the C library's own, which every machine has.
Bundle libraries_of(const fs::path& file) {
  const TemporaryFolder scratch;
  Progress silent;
  run_tool({{"ldd", file}}, scratch.path() / "log", "", silent);
  static const std::regex found(R"(\s*(\S+) => (/.*) \(0x\w+\))");
  static const std::regex of_glibc(R"((lib(c|m|mvec|dl|rt|util|pthread|resolv)\.so|.*ld-linux).*)");
  Bundle libraries;
  for (const std::string& line : split(read_file(scratch.path() / "log", mebibyte), '\n')) {
    if (std::smatch parts;
        std::regex_match(line, parts, found) && !std::regex_match(parts.str(1), of_glibc))
      libraries[fs::path(bundled_folder) / parts.str(1)] = parts.str(2);
  }
  return libraries;
}

Bundle gather_own_files() {
  Bundle bundle = libraries_of(own_executable());
  for (const auto& [name, file] : Bundle(bundle)) {
    for (const fs::path& runtime : unlinked_runtimes_in(file.parent_path())) {
      if (bundle.emplace(bundled_folder / runtime.filename(), runtime).second)
        bundle.merge(libraries_of(runtime));
    }
  }
  // One that links a large SDK, as LibTorch's does, is for the target to build.
  for (const fs::path& plugin : entries_of(installation_folder() / "lib/headroom")) {
    const auto is_bundled = [&](const auto& library) { return bundle.contains(library.first); };
    if (plugin.extension() == ".so" && all_of(libraries_of(plugin), is_bundled))
      bundle["lib/headroom" / plugin.filename()] = plugin;
  }
  if (const fs::path script = "bin/headroom-build-plugins";
      fs::exists(installation_folder() / script))
    bundle[script] = installation_folder() / script;
  bundle["bin/headroom"] = own_executable();
  return bundle;
}

// Builds of one source differ in their compilers and plug-ins.
std::string stamp_of_own_files() {
  std::vector<fs::path> files = entries_of(installation_folder() / "lib/headroom");
  files.push_back(own_executable());
  std::string stamps;
  for (const fs::path& file : files)
    stamps += fmt::format("{} ", fs::last_write_time(file).time_since_epoch().count());
  return short_hash(stamps);
}

fs::path find_package(const std::string& architecture, const std::string& target) {
  const std::string name =
      fmt::format("headroom-{}-linux-{}.tar.gz", HEADROOM_VERSION, architecture);
  const fs::path beside = installation_folder().parent_path();
  std::vector<fs::path> folders = {beside / "dist", beside};
  if (const Text folder = environment("HEADROOM_PACKAGE_DIR")) folders = {*folder};
  for (const fs::path& folder : folders) {
    if (fs::is_regular_file(folder / name)) return folder / name;
  }
  throw MachineError(
      "{} is {}, and this Headroom is not. Install the same version there, or set "
      "HEADROOM_PACKAGE_DIR to a folder that has {}",
      target, architecture, name);
}

bool is_this_build(RemoteShell& shell, const fs::path& command) {
  return trim(shell.attempt(R"("$1" --build-id 2>/dev/null)", {command}).output) == build_id();
}

// It gets its name once it is whole and runs, so that several hosts may do this at once.
void copy_build(const std::optional<fs::path>& package, const fs::path& folder, RemoteShell& shell,
                Progress& progress) {
  progress.note(fmt::format("Copying Headroom to {}:{}", shell.name(), folder.string()));
  const fs::path work(
      trim(shell.run("make a folder", R"(mkdir -p "$1" && work=$(mktemp -d "$1/part.XXXXXX") &&
      trap 'rm -rf "$work"' EXIT && echo "$work")",
                     {folder.parent_path()})));
  if (package) {
    shell.upload(*package, work / "package");
    shell.run("unpack Headroom",
              R"(tar -xzf "$1/package" -C "$1" --strip-components=1 && rm "$1/package")", {work});
  } else {
    const Bundle bundle = gather_own_files();
    double done = 0;
    for (const auto& [name, file] : bundle) {
      progress.update("Copying " + name.filename().string(),
                      done++ / static_cast<double>(bundle.size()));
      shell.upload(file, work / name);
    }
  }
  const std::string found =
      shell.run("start this build of Headroom, which needs Ubuntu 22.04 or newer,",
                R"("$1/bin/headroom" --build-id)", {work});
  if (trim(found) != build_id()) {
    throw MachineError(
        "{} was built from another source than this Headroom; `./dev package` makes one that fits",
        package.value_or(own_executable()).string());
  }
  shell.run("install Headroom", R"(mv -T "$1" "$2" 2>/dev/null || rm -r "$1"
      find "$3" -mindepth 1 -maxdepth 1 -mtime +30 -exec rm -rf {} + || true)",
            {work, folder, folder.parent_path()});
}

}  // namespace

std::string deploy(RemoteShell& shell, Progress& progress) {
  if (is_this_build(shell, "headroom")) return "headroom";
  const Texts facts = split(
      shell.run(
          "learn the system",
          R"(uname -s && uname -m && echo "${HEADROOM_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/headroom}")"),
      '\n');
  if (facts.size() < 3 || facts[0] != "Linux")
    throw MachineError("{} does not run Linux", shell.name());
  const std::string& architecture = facts[1];
  utsname here{};
  uname(&here);
  const bool is_alike = architecture == static_cast<const char*>(here.machine);
  const fs::path folder =
      fs::path(facts[2]) / "builds" /
      fmt::format("{}-{}", build_id(), is_alike ? stamp_of_own_files() : architecture);
  // What has not been used for a month is removed.
  if (!shell.attempt(R"(test -x "$1/bin/headroom" && touch "$1")", {folder}).succeeded)
    copy_build(is_alike ? std::nullopt : std::optional(find_package(architecture, shell.name())),
               folder, shell, progress);
  return folder / "bin/headroom";
}

}  // namespace headroom
