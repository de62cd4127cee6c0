#include "base/resource/cache.h"

#include <unistd.h>

#include <mutex>

#include "base/environment.h"
#include "base/file_lock.h"
#include "base/json.h"
#include "base/resource/archive.h"
#include "base/resource/cache_use.h"
#include "base/resource/digest.h"
#include "base/resource/download.h"
#include "base/resource/eviction.h"

namespace headroom {
namespace {

// Named by a hash of the whole URL, so that hosts do not collide and credentials do not show.
fs::path entry_folder(const Resource& resource) {
  return cache_folder() / "downloads" / short_hash(resource.url);
}

// Where `fill_cache` works on a target. Its lock and its notes are beside that.
fs::path work_path(const fs::path& target) {
  return cache_folder() / "partial" /
         short_hash(target.lexically_relative(cache_folder()).string());
}

fs::path revalidation_note(const fs::path& target) {
  return work_path(target).string() + ".doubted";
}

// The downloads that this process has used, and that no checksum of the user's vouches for.
struct UnverifiedDownloads {
  std::mutex mutex;
  std::set<fs::path> files;
};

UnverifiedDownloads& unverified_downloads() {
  static UnverifiedDownloads downloads;
  return downloads;
}

// It compares the size and both ends, which tells an error page or a file that was cut short.
bool is_what_the_server_has(const Resource& resource, const fs::path& file) {
  const auto size = static_cast<int64_t>(fs::file_size(file));
  const int64_t count = std::min<int64_t>(size, 65536);
  std::ifstream stream = open_stream(file);
  const auto agrees = [&](int64_t offset) {
    std::string own(count, '\0');
    stream.seekg(offset).read(own.data(), count);
    return download_range(resource, offset, count + (offset + count == size ? 1 : 0)) == own;
  };
  return agrees(0) && (count == size || agrees(size - count));
}

void revalidate(const Resource& resource, const fs::path& target) {
  if (!fs::exists(revalidation_note(target))) return;
  try {
    if (fs::exists(target) && !is_what_the_server_has(resource, target)) fs::remove(target);
    fs::remove(revalidation_note(target));
  } catch (const Error& error) {
    // Without the server, the copy is the best that there is.
    if (error.code() == ExitCode::interrupted) throw;
  }
}

fs::path download_to(const Resource& resource, const fs::path& target, Progress& progress) {
  if (resource.sha256.empty()) {
    hold_cached(target);
    revalidate(resource, target);
  }
  fill_cache(
      target, progress, [&] { return fs::exists(target) && !checksum_fault(resource, target); },
      [&](const fs::path& part) { download(resource, part, progress); });
  if (resource.sha256.empty()) {
    const std::scoped_lock lock(unverified_downloads().mutex);
    unverified_downloads().files.insert(target);
  }
  return target;
}

fs::path unpack(const fs::path& archive, Progress& progress) {
  const fs::path target = cache_folder() / "unpacked" / sha256_of_file(archive).substr(0, 24);
  fill_cache_folder(target, progress,
                    [&](const fs::path& draft) { extract_archive(archive, draft, progress); });
  return target;
}

}  // namespace

fs::path cache_folder() {
  if (const auto chosen = environment("HEADROOM_CACHE_DIR")) return fs::absolute(*chosen);
  if (const auto usual = user_folder("XDG_CACHE_HOME", ".cache")) return *usual;
  throw InputError("there is no folder for the cache: set HEADROOM_CACHE_DIR or HOME");
}

void use_cached(const fs::path& path, Progress& progress) {
  claim_cached(path);
  if (cache_entry_of(path) && !fs::exists(path)) trim_cache(progress);
}

void fill_cache(const fs::path& target, Progress& progress, const std::function<bool()>& ready,
                const std::function<void(const fs::path& work)>& make) {
  claim_cached(target);
  if (ready()) return;
  const fs::path work = work_path(target);
  hold_cached(work);
  trim_cache(progress);
  hold_cached(cache_folder() / scratch_entry);
  make_folders(work.parent_path());
  const FileLock lock(work.string() + ".lock", FileLock::Kind::exclusive,
                      fmt::format("process {}", getpid()), [&](const std::string& holder) {
                        progress.note(fmt::format("Waiting for {}, which is making {}", holder,
                                                  target.filename().string()));
                      });
  if (ready()) return;
  make(work);
  make_folders(target.parent_path());
  fs::rename(work, target);
  trim_cache(progress, target);
}

void fill_cache_folder(const fs::path& target, Progress& progress,
                       const std::function<void(const fs::path& draft)>& make,
                       const std::function<bool()>& ready) {
  const auto is_ready = [&] { return ready ? ready() : fs::exists(target); };
  fill_cache(target, progress, is_ready, [&](const fs::path& work) {
    fs::remove_all(work);
    const TemporaryFolder scratch(work.parent_path());
    const fs::path draft = scratch.path() / "entry";
    make_folders(draft);
    make(draft);
    fs::remove_all(target);
    fs::rename(draft, work);
  });
}

void revalidate_downloads_later() {
  const std::scoped_lock lock(unverified_downloads().mutex);
  for (const fs::path& file : std::exchange(unverified_downloads().files, {}))
    std::ofstream(revalidation_note(file)).flush();
}

fs::path cached_path(const Resource& resource) {
  return entry_folder(resource) / resource.file_name();
}

fs::path fetch_file(const Resource& resource, Progress& progress) {
  if (resource.is_repository()) {
    throw InputError("{} is a whole repository; name a file in it", resource.display);
  }
  if (resource.is_remote()) return download_to(resource, cached_path(resource), progress);
  if (access(resource.path.c_str(), R_OK) != 0) throw file_error("read", resource.path, errno);
  if (const auto fault = checksum_fault(resource, resource.path)) throw Error(*fault);
  hold_cached(resource.path);
  return fs::absolute(resource.path).lexically_normal();
}

fs::path fetch_beside(const Resource& resource, const std::string& relative, Progress& progress) {
  if (!stays_inside(relative)) {
    throw InputError("{} names the file '{}', outside its folder", resource.display, relative);
  }
  if (!resource.is_remote()) return fetch_file(resource.beside(relative), progress);
  return download_to(resource.beside(relative), entry_folder(resource) / relative, progress);
}

fs::path fetch_folder(const Resource& resource, Progress& progress) {
  if (resource.is_repository()) {
    for (const std::string& file : repository_files(resource, progress)) {
      fetch_beside(resource, file, progress);
    }
    return entry_folder(resource);
  }
  fs::path file = fetch_file(resource, progress);
  if (fs::is_directory(file)) return file;
  if (!has_archive_extension(file.filename())) {
    throw InputError("{} is neither a folder nor a tar or zip archive", resource.display);
  }
  try {
    return unpack(file, progress);
  } catch (const InputError&) {
    if (resource.is_remote()) fs::remove(file);
    throw;
  }
}

Texts repository_files(const Resource& repository, Progress& progress) {
  // Kept, so that a repository that has been fetched opens without the network.
  const fs::path target = entry_folder(repository).string() + ".json";
  Texts files;
  const auto read_listing = [&](const std::string& text) {
    const Json listing = parse_json(text, "the listing of " + repository.display);
    files.clear();
    try {
      for (const Json& file : listing.at("siblings")) files.push_back(file.at("rfilename"));
    } catch (const Json::exception&) {
      throw MachineError("the server's listing of {} names no files", repository.display);
    }
  };
  fill_cache(
      target, progress, [&] { return fs::exists(target); },
      [&](const fs::path& work) {
        Resource listing = repository;
        listing.url = repository.listing_url;
        const std::string text = download_text(listing, progress);
        read_listing(text);
        write_atomically(work, text);
      });
  read_listing(read_file(target, 64 * mebibyte));
  return files;
}

}  // namespace headroom
