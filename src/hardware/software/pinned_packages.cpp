#include "hardware/software/pinned_packages.h"

#include <unistd.h>

#include "base/embedded.h"
#include "base/environment.h"
#include "base/file_lock.h"
#include "base/json.h"
#include "base/resource/cache.h"
#include "base/resource/digest.h"
#include "base/resource/eviction.h"
#include "base/tool.h"
#include "hardware/software/conda_forge.h"
#include "hardware/software/tools.h"
#include "record/units.h"

namespace headroom {
namespace {

constexpr std::string_view source_folder = "python/";
// This file marks a finished installation. It holds the folder of the base's packages, if any.
constexpr const char* stamp = "whole";

Texts all_locks(const Environment& wanted) {
  Texts locks = wanted.locks;
  if (wanted.conda_lock) locks.push_back(*wanted.conda_lock);
  return locks;
}

fs::path folder_of(const Environment& wanted) {
  std::string pins = wanted.base ? wanted.base->filename() : "";
  for (const std::string& lock : all_locks(wanted)) pins += embedded_file("python/" + lock);
  const auto parent = environment("HEADROOM_ENVIRONMENT_DIR");
  return (parent ? fs::weakly_canonical(fs::absolute(*parent)) : cache_folder() / "environments") /
         fmt::format("{}-{}", wanted.name, sha256(pins).substr(0, 12));
}

struct LockFacts {
  double download_mb = 0;
  // It is set if a package has no wheel for later Pythons.
  std::optional<int> newest_python_minor;
};

LockFacts facts_of(const Environment& wanted) {
  const Json table = parse_json(embedded_file("python/environments/locks.json"), "locks.json");
  LockFacts facts;
  for (const std::string& lock : all_locks(wanted)) {
    const Json& row = table.at(lock).at(is_arm ? "aarch64" : "x86_64");
    facts.download_mb += row.value("download_mb", 0.0);
    if (const int minor = row.value("newest_python_minor", 0))
      facts.newest_python_minor = std::min(minor, facts.newest_python_minor.value_or(minor));
  }
  return facts;
}

fs::path site_packages_of(const fs::path& folder) {
  const auto entries = entries_of(folder / "lib");
  const auto found = std::ranges::find_if(entries, [](const fs::path& entry) {
    return !fs::is_symlink(entry) && fs::exists(entry / "site-packages");
  });
  if (found == entries.end()) throw MachineError("{} has no site-packages", folder.string());
  return *found / "site-packages";
}

// Another release of Headroom on this machine may still use them, so they are only pointed out.
void point_out_superseded(const fs::path& folder, Progress& progress) {
  const auto stem = [](const std::string& name) { return name.substr(0, name.rfind('-')); };
  for (const CacheEntry& entry : list_cache().entries) {
    if (entry.kind != "environments" || entry.in_use || stem(entry.name) != stem(folder.filename()))
      continue;
    progress.note(fmt::format(
        "This replaces an environment of {}, which `headroom cache prune environments/{}` removes.",
        format_megabytes(entry.size_mb), entry.name));
  }
}

// Scripts in an environment name their interpreter by its path, so it is made where it will stay.
void fill(const Environment& wanted, const fs::path& python, const fs::path& folder,
          Progress& progress) {
  const fs::path log = folder.string() + ".log";
  fs::remove(log);
  const auto run = [&](const Command& command) {
    if (run_tool(command, log, "Installing " + wanted.name, progress).succeeded()) return;
    throw MachineError("cannot install the {} environment; to use your own, set {}{}", wanted.name,
                       wanted.variable, show_log_end(log, progress));
  };
  const fs::path own_python = folder / "bin/python";
  const fs::path inherited = wanted.base ? site_packages_of(*wanted.base) : "";
  if (wanted.conda_lock) {
    install_from_conda_forge(embedded_file("python/" + *wanted.conda_lock), folder, run, progress);
    run({{own_python, "-I", "-m", "ensurepip"}});
  } else if (wanted.base) {
    run({{python, "-I", "-m", "venv", "--without-pip", folder}});
    write_atomically(site_packages_of(folder) / "base.pth", inherited.string() + "\n");
  } else {
    run({{python, "-I", "-m", "venv", folder}});
  }
  // pip's cache would hold a second copy, which Headroom's limit does not count.
  Texts pip = words("-I -m pip install --no-deps --no-compile --no-input --no-cache-dir");
  pip.insert(pip.begin(), own_python);
  for (const std::string& lock : wanted.locks)
    pip.insert(pip.end(), {"--requirement", write_adapters(progress) / lock});
  // No Python imports these wheels, so it need not be the one that they were made for.
  if (wanted.is_native) {
    pip.insert(pip.end(), {"--python-version", "3.12", "--ignore-requires-python", "--only-binary",
                           ":all:", "--target", folder / native_packages});
  }
  run({pip});
  write_atomically(folder / stamp, inherited.string());
}

}  // namespace

// The interpreter is a link, which an upgrade of the system can break. The base may have been made
// again since, with another Python.
bool is_installed(const Environment& wanted) {
  const fs::path folder = folder_of(wanted);
  if (!fs::exists(folder / stamp)) return false;
  // A link may give the base another name, under which it is still the same.
  if (std::error_code absent;
      wanted.base &&
      !fs::equivalent(read_file(folder / stamp, mebibyte), site_packages_of(*wanted.base), absent))
    return false;
  return wanted.is_native || fs::exists(folder / "bin/python");
}

fs::path install_environment(const Environment& wanted, Progress& progress) {
  fs::path folder = folder_of(wanted);
  use_cached(folder, progress);
  if (is_installed(wanted)) return folder;
  const LockFacts facts = facts_of(wanted);
  fs::path python;
  if (wanted.base) {
    python = *wanted.base / "bin/python";
  } else if (!wanted.conda_lock) {
    python = find_base_python(SoftwareSearch(),
                              wanted.is_native ? std::nullopt : facts.newest_python_minor)
                 .program;
  }

  make_folders(folder.parent_path());
  const FileLock lock(
      folder.string() + ".lock", FileLock::Kind::exclusive, fmt::format("process {}", getpid()),
      [&](const std::string& holder) {
        progress.note(fmt::format("Waiting for {}, which is installing {}", holder, wanted.name));
      });
  if (is_installed(wanted)) return folder;
  progress.note(fmt::format("Installing {} into {}. This downloads {}, and is needed once.",
                            wanted.title, folder.string(), format_megabytes(facts.download_mb)));
  fs::remove_all(folder);
  try {
    fill(wanted, python, folder, progress);
  } catch (const std::exception&) {
    fs::remove_all(folder);
    throw;
  }
  if (!environment("HEADROOM_ENVIRONMENT_DIR")) {
    trim_cache(progress, folder);
    point_out_superseded(folder, progress);
  }
  return folder;
}

fs::path write_adapters(Progress& progress) {
  const fs::path folder = cache_folder() / "adapters" / adapters_hash();
  fill_cache_folder(folder, progress, [](const fs::path& draft) {
    for (const EmbeddedFile& file : embedded_files()) {
      if (file.path.starts_with(source_folder))
        write_atomically(draft / file.path.substr(source_folder.size()), file.content);
    }
  });
  return folder;
}

std::string adapters_hash() {
  std::string all;
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.path.starts_with(source_folder)) all.append(file.path).append(file.content);
  }
  return short_hash(all);
}

}  // namespace headroom
