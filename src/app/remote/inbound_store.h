// An InboundStore keeps the files that hosts send: each content once, by its hash, and trees of
// links to it.
#pragma once

#include "base/files.h"
#include "base/json.h"
#include "base/resource/digest.h"
#include "base/text.h"

namespace headroom {

// Returns the folder in a target's cache that holds a tree's files at the paths that they have on
// the host.
fs::path tree_root(const fs::path& cache, const std::string& tree);

class InboundStore {
 public:
  explicit InboundStore(fs::path cache) : cache_(std::move(cache)) {}

  // Takes pairs of a hash and a size, and returns the hashes that the store lacks. Refuses what the
  // disk has no room for.
  Texts missing(const Json& sizes) const;
  // Stores a piece of a file. `link` throws any failure, since the sender is not listening now.
  void put(const std::string& hash, std::string_view piece, bool is_last);
  // Makes a tree of links. `entries` pairs each path with a hash, or with null for a folder.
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
