// The user's mistake, the machine's limit and our own bug are told apart by exit code, because
// scripts act on each differently.
#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace headroom {

enum class ExitCode {
  done = 0,
  limit_missed = 1,
  bad_input = 2,
  machine_cannot = 3,
  bug = 70,
  interrupted = 130,
};

class Error : public std::runtime_error {
 public:
  Error(ExitCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  ExitCode code() const { return code_; }

 private:
  ExitCode code_;
};

// The cause is something that the user can mend in a file or on the command line.
class InputError : public Error {
 public:
  template <typename... Args>
  explicit InputError(fmt::format_string<Args...> format, Args&&... args)
      : Error(ExitCode::bad_input, fmt::format(format, std::forward<Args>(args)...)) {}
};

// A library, a device, the disk or the network is missing or has failed.
class MachineError : public Error {
 public:
  template <typename... Args>
  explicit MachineError(fmt::format_string<Args...> format, Args&&... args)
      : Error(ExitCode::machine_cannot, fmt::format(format, std::forward<Args>(args)...)) {}
};

// Unlike assert, this stays in release builds.
inline void ensure(bool holds, std::string_view what) {
  if (!holds) throw Error(ExitCode::bug, fmt::format("a bug in Headroom: expected {}", what));
}

// Returns any exception as an Error, with the exit code that fits it.
Error as_error(const std::exception& exception);

}  // namespace headroom
