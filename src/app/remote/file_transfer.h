// A FileTransfer takes files to a target, and brings back those that the target writes.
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
  // Sends `path` with its companions, and returns where it is on the target. Messages and Records
  // call it `shown`.
  fs::path send(const fs::path& path, std::set<fs::path> companions, const std::string& shown);

  // Returns where the target is to write a file. `collect` brings it to `path`, with what lies
  // beside it.
  fs::path expect(const std::string& path);
  void collect();

  // Tells the user how much has been sent since the last call.
  void tell_traffic();

 private:
  const std::string& digest(const fs::path& file);
  void upload(const fs::path& file, const std::string& hash, uintmax_t total, uintmax_t& done);

  Connection& connection_;
  Progress& progress_;
  std::map<fs::path, std::string> digests_;
  std::set<std::string> trees_;
  // The target's numbered folders are brought to these paths.
  std::vector<fs::path> destinations_;
  size_t collected_count_ = 0;
  uintmax_t sent_bytes_ = 0;
  uintmax_t spared_bytes_ = 0;
};

// Returns the place that this path has below a tree's root.
fs::path path_in_tree(const fs::path& path);
// Returns the files in and below the folder, without hidden ones. Refuses more than a few million.
std::set<fs::path> files_below(const fs::path& folder);

}  // namespace headroom
