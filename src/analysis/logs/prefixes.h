// What stands before a tool's own text when Docker, journald, Kubernetes, ROS 2 or a CI server has
// collected it.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace headroom {

struct UnprefixedLine {
  // It has no quote marks or white space at either end.
  std::string_view text;
  bool had_prefix = false;
  // It names the container or process that printed the line, if a prefix does.
  std::string source;
};

class PrefixRemover {
 public:
  // Prefixes may be stacked, as when a container runs `ros2 launch`.
  UnprefixedLine remove(std::string_view line);

 private:
  bool take_service(std::string_view& text, std::string& source);

  std::set<std::string, std::less<>> services_;
};

// Replaces a line of Docker's json-file driver, or of `journalctl -o json`, with its message.
void unwrap_json_message(std::string& line);

}  // namespace headroom
