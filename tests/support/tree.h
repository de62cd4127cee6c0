#pragma once

#include "base/document.h"
#include "hardware/platform/system_files.h"

namespace headroom {

// A board's files from support/trees/, in a temporary folder.
class Tree {
 public:
  explicit Tree(const std::string& board) {
    const Node files = load_document(TEST_DATA "/support/trees/" + board + ".yml");
    for (const Node& file : files.children) write(file.key, file.text + '\n');
  }

  void write(const std::string& path, const std::string& content) const {
    make_folders((folder_.path() / path).parent_path());
    std::ofstream(folder_.path() / path) << content;
  }
  void remove(const std::string& path) const {
    ensure(fs::remove_all(folder_.path() / path) > 0, "it to exist");
  }
  SystemFiles files() const { return SystemFiles(folder_.path()); }

 private:
  TemporaryFolder folder_;
};

}  // namespace headroom
