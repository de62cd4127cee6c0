// Takes files to a target, and brings those that it writes back.
#pragma once

#include <set>

#include "app/remote/connection.h"

namespace headroom {

class FileTransfer {
 public:
  FileTransfer(Connection& connection, Progress& progress)
      : connection_(connection), progress_(progress) {}

  // Sends the content that the target lacks. Returns the folder there in which these files and
  // folders have the absolute paths that they have here.
  fs::path send_tree(const std::set<fs::path>& paths);
  // Returns where `path` then is, which messages and Records will call `shown`.
  fs::path send(const fs::path& path, std::set<fs::path> companions, const std::string& shown);

  // Where the target is to write what `collect` then brings to `path`, with what lies beside it.
  fs::path expect(const std::string& path);
  void collect();

  // Says how much has been sent since the last call.
  void tell_traffic();

 private:
  const std::string& digest(const fs::path& file);
  void upload(const fs::path& file, const std::string& hash, uintmax_t total, uintmax_t& done);

  Connection& connection_;
  Progress& progress_;
  std::map<fs::path, std::string> digests_;
  std::set<std::string> trees_;
  // For each numbered folder there.
  std::vector<fs::path> destinations_;
  size_t collected_count_ = 0;
  uintmax_t sent_bytes_ = 0;
  uintmax_t spared_bytes_ = 0;
};

// Its place below a tree's root.
fs::path path_in_tree(const fs::path& path);
// The files in it and below it. Refuses more than a few million.
std::set<fs::path> files_below(const fs::path& folder);

}  // namespace headroom
