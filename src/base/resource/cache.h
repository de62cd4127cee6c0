// Turns resources into local files. A file is in the cache whole or not at all, and any number of
// processes may fill it at once.
#pragma once

#include <functional>

#include "base/progress.h"
#include "base/resource/uri.h"
#include "base/text.h"

namespace headroom {

// Returns HEADROOM_CACHE_DIR, or else the user's cache folder.
fs::path cache_folder();

// Marks a path in the cache as in use until this process ends, and makes room if it is new. It is
// for what is written without `fill_cache`, which does this by itself.
void use_cached(const fs::path& path, Progress& progress);

// Unless `ready`, calls `make` under a lock, with a path on the cache's disk to work at. What it
// leaves there then becomes `target`.
void fill_cache(const fs::path& target, Progress& progress, const std::function<bool()>& ready,
                const std::function<void(const fs::path& work)>& make);

// Does the same for a folder, which by default is ready if it exists. `make` fills the empty folder
// `draft`, and may put scratch files beside it. If it throws, nothing is left behind.
void fill_cache_folder(const fs::path& target, Progress& progress,
                       const std::function<void(const fs::path& draft)>& make,
                       const std::function<bool()>& ready = {});

// Call this when a command fails. A bad download may be the cause, so each one that it used is
// compared with the server's file when it is next needed.
void revalidate_downloads_later();

// Returns a local file. It downloads the resource if need be, and verifies its checksum if it has
// one.
fs::path fetch_file(const Resource& resource, Progress& progress);

// Returns where `fetch_file` keeps a remote file, whether or not it is there yet.
fs::path cached_path(const Resource& resource);

// Puts a file from the same remote folder beside the copy of `resource`.
fs::path fetch_beside(const Resource& resource, const std::string& relative, Progress& progress);

// Returns a local folder as it is, or an unpacked archive, or all of a Hugging Face repository.
fs::path fetch_folder(const Resource& resource, Progress& progress);

Texts repository_files(const Resource& repository, Progress& progress);

}  // namespace headroom
