#pragma once

#include <string>

#include "base/progress.h"

namespace headroom {

// Writes progress and messages to standard error, with secrets masked. A terminal gets a bar that
// is redrawn, and a log gets a line now and then.
class Console final : public Progress {
 public:
  Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() override;

  void update(std::string_view activity, std::optional<double> fraction) override;
  void note(std::string_view message) override;
  // Writes the command's result to standard output.
  void print(std::string_view text);
  // Sends later results to standard error, since something else writes to standard output.
  void give_up_output() { has_output_ = false; }

 private:
  void clear();

  bool is_terminal_;
  bool has_output_ = true;
  bool bar_shown_ = false;
  int64_t last_shown_ns_;
};

}  // namespace headroom
