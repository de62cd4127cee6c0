#pragma once

#include "base/progress.h"
#include "base/resource/uri.h"

namespace headroom {

// Completes the file `part`, going on from its end if the server still has the same content.
// A lost connection is tried again for as long as that brings more bytes, and a busy server after a
// wait. A file that fails its checksum, or is a web page in disguise, is removed and is an error.
void download(const Resource& resource, const fs::path& part, Progress& progress);

// Returns up to `count` bytes from `offset` on, and fewer only at the file's end.
std::string download_range(const Resource& resource, int64_t offset, size_t count);

// Returns a small answer, such as a listing, without writing a file.
std::string download_text(const Resource& resource, Progress& progress);

// Returns the error to throw if the user gave a checksum, and the file does not have it.
std::optional<Error> checksum_fault(const Resource& resource, const fs::path& file);

// Returns the file of the certificates that this machine trusts.
std::optional<std::string> certificate_file();

}  // namespace headroom
