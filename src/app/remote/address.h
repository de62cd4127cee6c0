// An Address says how another machine is reached.
#pragma once

#include <string>
#include <vector>

#include "base/text.h"

namespace headroom {

struct Address {
  // This is whatever ssh takes: user@host, or a name from the user's config.
  std::string target = {};
  // A launcher, such as `srun`, runs its further arguments on that machine, in place of ssh.
  Texts launcher = {};

  bool is_remote() const { return !target.empty() || !launcher.empty(); }
  // Returns what messages call the machine.
  std::string name() const { return target.empty() ? launcher.at(0) : target; }
  // Refuses a target that could pass for an option or for shell text, and a launcher that does not
  // go with it.
  void check() const;
  // Returns a command that starts `sh` there, which reads its standard input.
  Texts shell_command() const;
};

// Splits at white space outside quotes. Nothing is expanded.
Texts split_launcher(const std::string& text);

}  // namespace headroom
