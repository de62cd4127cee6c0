#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/files.h"
#include "record/values.h"

namespace headroom {

// This reads /sys, /proc and /etc, of this machine or of a tree that stands for another. A node
// that is missing or unreadable is unknown, never an error and never 0.
class SystemFiles {
 public:
  explicit SystemFiles(fs::path root = "/") : root_(std::move(root)) {}

  // Keeps all that is read through it and its copies, for a snapshot.
  static SystemFiles recording(fs::path root);

  // Returns the same tree with no recording, for what a snapshot must not hold.
  SystemFiles unrecorded() const;

  const fs::path& root() const { return root_; }
  // Paths that were only listed have no content.
  const std::map<fs::path, std::string>& recorded() const { return *recorded_; }

  // This lists all that was asked for, whether it was there or not.
  struct Questions {
    std::set<std::string> files;
    std::set<std::string> patterns;
  };
  const Questions& questions() const { return *questions_; }

  // Returns the content without the white space around it.
  Text text(const fs::path& path) const;
  Number number(const fs::path& path, double factor = 1) const;
  // Returns the paths that match a shell pattern, sorted.
  std::vector<fs::path> glob(const fs::path& pattern) const;

 private:
  fs::path root_;
  std::shared_ptr<std::map<fs::path, std::string>> recorded_;
  std::shared_ptr<Questions> questions_;
};

// Returns the rest of the line that starts with `key`, as in "MemTotal: 123 kB", without the
// separator.
Text field_of(const Text& text, std::string_view key);
// Returns that field's first word as a number.
Number number_field(const Text& text, std::string_view key, double factor = 1);

// /proc counts in KiB; Records in decimal megabytes.
inline constexpr double kib_to_mb = 1024 / 1e6;

}  // namespace headroom
