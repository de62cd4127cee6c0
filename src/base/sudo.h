// Profiling on a Jetson needs root. Under sudo, Headroom still works in the folders of the user who
// called it, and all that it leaves there belongs to that user.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/text.h"

namespace headroom {

struct SudoUser {
  std::string name;
  uid_t uid = 0;
  gid_t gid = 0;
  std::string home;
};

// Returns the user who ran sudo, if this process is root because of it.
const std::optional<SudoUser>& sudo_user();

// While one lives, the files that this thread and its new threads create belong to the user who ran
// sudo. The thread keeps all of root's rights. Without sudo it does nothing.
class FilesOfSudoUser {
 public:
  FilesOfSudoUser();
  FilesOfSudoUser(const FilesOfSudoUser&) = delete;
  FilesOfSudoUser& operator=(const FilesOfSudoUser&) = delete;
  ~FilesOfSudoUser();

 private:
  uid_t uid_before_ = 0;
  gid_t gid_before_ = 0;
};

inline constexpr const char* as_sudo_user_argument = "--as-sudo-user";

// Returns a command that runs this one without root's rights, as the user who ran sudo. Without
// sudo it is the same command.
Texts as_sudo_user(Texts arguments);

// This is what follows `as_sudo_user_argument`: it becomes that user, and then the command.
[[noreturn]] void run_as_sudo_user(char** arguments);

}  // namespace headroom
