// A file can be named by a path, file://, http(s)://, hf://, gh:// and kenning:///. Any of them may
// end in #sha256=HEX.
#pragma once

#include <string>

#include "base/files.h"

namespace headroom {

struct Resource {
  std::string display;  // This name is safe to show and to store.
  // One of these two is set.
  fs::path path;
  std::string url;
  std::string sha256;
  // It is on the Hugging Face hub, and so gets the token and has a checksum.
  bool is_on_hub = false;
  // This is set if the resource names a whole Hugging Face repository and no file in it.
  std::string listing_url;

  bool is_repository() const { return !listing_url.empty(); }
  bool is_remote() const { return !url.empty(); }
  std::string file_name() const;
  // Returns a file in the same folder or below it, or one of a repository's files.
  Resource beside(const std::string& relative) const;
};

// Replaces a leading ~/ with the home folder.
fs::path expand_home(const std::string& path);

// Touches neither the disk nor the network.
Resource parse_resource(const std::string& text);

}  // namespace headroom
