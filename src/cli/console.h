#pragma once

#include <string>

#include "base/progress.h"

namespace headroom {

// Progress and messages, on standard error, with secrets masked. A terminal gets a bar that is
// redrawn; a log gets a line now and then.
class Console final : public Progress {
 public:
  Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() override;

  void update(std::string_view activity, std::optional<double> fraction) override;
  void note(std::string_view message) override;
  // The command's result, on standard output.
  void print(std::string_view text);
  // Something else writes there, so the result goes to standard error.
  void give_up_output() { has_output_ = false; }

 private:
  void clear();

  bool is_terminal_;
  bool has_output_ = true;
  bool bar_shown_ = false;
  int64_t last_shown_ns_;
};

}  // namespace headroom
