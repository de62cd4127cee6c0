// What a target keeps of its hosts' files: each content once, by its hash, and trees of links to
// it.
#pragma once

#include "base/files.h"
#include "base/json.h"
#include "base/resource/digest.h"

namespace headroom {

// Below a target's cache. It holds the files at the paths that they have on the host.
fs::path tree_root(const fs::path& cache, const std::string& tree);

class InboundStore {
 public:
  explicit InboundStore(fs::path cache) : cache_(std::move(cache)) {}

  // Of pairs of a hash and a size, the hashes that it lacks. Refuses what the disk has no room for.
  std::vector<std::string> missing(const Json& sizes) const;
  // A piece of a file. A failure waits for `link`, since the sender is not listening.
  void put(const std::string& hash, std::string_view piece, bool is_last);
  // `entries` pairs each path with a hash, or with null for a folder.
  void link(const std::string& tree, const Json& entries);

 private:
  fs::path content(const std::string& hash) const { return cache_ / "received/files" / hash; }
  void append(const std::string& hash, std::string_view piece, bool is_last);

  fs::path cache_;
  std::optional<TemporaryFolder> scratch_;
  FileDescriptor part_;
  Hash hash_;
  std::optional<Error> failure_;
};

}  // namespace headroom
