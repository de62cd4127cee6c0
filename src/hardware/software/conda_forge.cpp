#include "hardware/software/conda_forge.h"

#include "base/document.h"
#include "base/environment.h"
#include "base/resource/archive.h"
#include "base/resource/cache.h"
#include "base/resource/cache_use.h"
#include "base/resource/download.h"

namespace headroom {
namespace {

std::string below(std::string url, std::string_view name) {
  if (!url.ends_with('/')) url += '/';
  return url.append(name);
}

// These are the three ways in which conda and mamba are told of a mirror.
std::optional<std::string> mirror_in(const Node& settings) {
  const auto entry = [&](std::string_view key) {
    const Node* channels = settings.find_given(key);
    return channels != nullptr ? channels->find_given("conda-forge") : nullptr;
  };
  if (const Node* urls = entry("mirrored_channels"); urls != nullptr && !urls->children.empty())
    return urls->children.front().text;
  const Node* parent = entry("custom_channels");
  if (parent == nullptr) parent = settings.find_given("channel_alias");
  if (parent == nullptr) return {};
  return below(parent->text, "conda-forge");
}

std::string channel_url() {
  if (const auto chosen = environment("HEADROOM_CONDA_MIRROR")) return *chosen;
  if (const auto alias = environment("CONDA_CHANNEL_ALIAS")) return below(*alias, "conda-forge");
  const fs::path home = user_home().value_or("/");
  for (const fs::path& file : {fs::path(environment("CONDARC").value_or("")), home / ".mambarc",
                               home / ".condarc", fs::path("/etc/conda/.condarc")}) {
    if (!fs::exists(file)) continue;
    if (const auto mirror = mirror_in(load_document(file))) return *mirror;
  }
  return "https://conda.anaconda.org/conda-forge";
}

std::vector<Resource> packages_in(std::string_view lock) {
  const std::string channel = channel_url();
  std::vector<Resource> packages;
  for (const std::string& line : words(lock))
    packages.push_back(parse_resource(below(channel, line)));
  return packages;
}

}  // namespace

std::optional<std::string> why_no_conda_forge(std::string_view lock) {
  try {
    const Resource first = packages_in(lock).front();
    if (!first.is_remote()) {
      open_stream(first.path);
    } else if (download_range(first, 0, 3) != "BZh") {
      // A firewall answers with a page of its own.
      return first.display + " is not the package";
    }
    return {};
  } catch (const Error& error) {
    if (error.code() == ExitCode::interrupted) throw;
    return error.what();
  }
}

void install_from_conda_forge(std::string_view lock, const fs::path& folder,
                              const std::function<void(const Command&)>& run, Progress& progress) {
  // On the same disk, micromamba links the files that it has unpacked instead of copying them.
  hold_cached(cache_folder() / scratch_entry);
  const TemporaryFolder scratch(folder.parent_path());
  const fs::path& work = scratch.path();
  Texts files;
  for (const Resource& package : packages_in(lock)) {
    const fs::path file = work / package.file_name();
    if (package.is_remote()) {
      download(package, file, progress);
    } else {
      fs::copy_file(fetch_file(package, progress), file);
    }
    files.push_back(file);
  }
  extract_archive(files.front(), work, progress);
  const fs::path micromamba = work / "bin/micromamba";
  fs::permissions(micromamba, fs::perms::owner_exec, fs::perm_options::add);
  files.front() = "@EXPLICIT";
  write_atomically(work / "packages.txt", join(files, "\n") + "\n");
  // It must neither read the user's settings nor list this folder among the user's environments.
  run({{micromamba, "create", "--no-rc", "--no-env", "--offline", "--yes", "--no-pyc",
        "--root-prefix", work / "root", "--prefix", folder, "--file", work / "packages.txt"},
       {"HOME=" + work.string(), "XDG_CACHE_HOME=" + work.string()}});
  // Its Python then trusts what the system trusts, such as a company's proxy.
  if (const auto certificates = certificate_file())
    fs::create_symlink(fs::absolute(*certificates), folder / "ssl/cert.pem");
}

}  // namespace headroom
