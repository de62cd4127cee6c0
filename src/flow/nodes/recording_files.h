// A sink writes one file, or with a disk budget a numbered series of which the oldest are deleted.
#pragma once

#include "flow/nodes/node.h"

namespace headroom::flow {

// Adds the parameter `disk_budget` to a type of sink that writes to its `path` through these.
NodeType with_recording_files(NodeType sink);

// Returns the files of the series that `path` names, oldest first.
std::vector<fs::path> series_of(const fs::path& path);

class RecordingFiles {
 public:
  explicit RecordingFiles(const NodeSetup& setup)
      : setup_(setup), path_(setup.parameters.get<std::string>("path")) {}

  // Makes room for a new file, and returns its path.
  const fs::path& begin();
  const fs::path& current() const { return current_; }
  // Returns whether a file of this size has had its share of the budget.
  bool is_full(uintmax_t bytes) const;
  void report(FlowNode& node) const;

 private:
  Number budget_bytes() const;

  const NodeSetup& setup_;
  fs::path path_;
  fs::path current_;
};

// Only whole pieces stay in such a file, so it can be read and continued after a full disk.
class AppendedFile {
 public:
  explicit AppendedFile(fs::path path);

  void append(std::string_view piece);
  uint64_t size() const { return size_; }

 private:
  fs::path path_;
  FileDescriptor file_;
  uint64_t size_ = 0;
};

}  // namespace headroom::flow
