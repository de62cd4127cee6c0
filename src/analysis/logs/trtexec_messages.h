// Gathers the errors and warnings of one run of trtexec, and tells whether it failed.
#pragma once

#include "record/imported.h"

namespace headroom {

class TrtexecMessages {
 public:
  // `level` is the letter of the line's tag, such as E, or 0 if it has none.
  void read(char level, const std::string& text);
  // `expects_result` is false if the run has figures, or was asked only to build.
  std::vector<LogMessage> finish(bool has_timing, bool expects_result);

 private:
  void note(const std::string& id, const std::string& text);

  std::vector<LogMessage> messages_;
  bool has_passed_ = false;
  bool has_error_ = false;
};

}  // namespace headroom
