// How another machine is reached.
#pragma once

#include <string>
#include <vector>

namespace headroom {

struct Address {
  // Whatever ssh takes: user@host, or a name from the user's config.
  std::string target = {};
  // A command such as `srun` that runs its further arguments there, in place of ssh.
  std::vector<std::string> launcher = {};

  bool is_remote() const { return !target.empty() || !launcher.empty(); }
  // For messages.
  std::string name() const { return target.empty() ? launcher.at(0) : target; }
  // Refuses a target that could pass for an option or for shell text, and a launcher that does not
  // go with it.
  void check() const;
  // Starts `sh` there, reading its standard input.
  std::vector<std::string> shell_command() const;
};

// Splits at white space outside quotes. Nothing is expanded.
std::vector<std::string> split_launcher(const std::string& text);

}  // namespace headroom
