#include "base/sudo.h"

#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "base/environment.h"
#include "base/installation.h"

namespace headroom {
namespace {

std::optional<SudoUser> find_sudo_user() {
  const auto uid = parse_integer(environment("SUDO_UID").value_or(""));
  if (geteuid() != 0 || uid.value_or(0) <= 0) return {};
  const passwd* entry = getpwuid(static_cast<uid_t>(*uid));
  if (entry == nullptr) return {};
  return SudoUser{entry->pw_name, entry->pw_uid, entry->pw_gid, entry->pw_dir};
}

// Linux takes root's rights over files away when the owner of new files changes. The thread is
// still permitted to have them.
void take_back_rights() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> rights{};
  if (syscall(SYS_capget, &header, rights.data()) != 0) return;
  for (__user_cap_data_struct& part : rights) part.effective = part.permitted;
  syscall(SYS_capset, &header, rights.data());
}

}  // namespace

const std::optional<SudoUser>& sudo_user() {
  static const std::optional<SudoUser> user = find_sudo_user();
  return user;
}

FilesOfSudoUser::FilesOfSudoUser() {
  const auto& user = sudo_user();
  if (!user) return;
  gid_before_ = setfsgid(user->gid);
  uid_before_ = setfsuid(user->uid);
  take_back_rights();
}

FilesOfSudoUser::~FilesOfSudoUser() {
  if (!sudo_user()) return;
  setfsuid(uid_before_);
  setfsgid(gid_before_);
}

Texts as_sudo_user(Texts arguments) {
  if (sudo_user()) arguments.insert(arguments.begin(), {own_executable(), as_sudo_user_argument});
  return arguments;
}

void run_as_sudo_user(char** arguments) {
  const auto& user = sudo_user();
  if (user && initgroups(user->name.c_str(), user->gid) == 0 && setgid(user->gid) == 0 &&
      setuid(user->uid) == 0) {
    setenv("HOME", user->home.c_str(), 1);
    for (const char* variable : {"USER", "LOGNAME"}) setenv(variable, user->name.c_str(), 1);
    execvp(arguments[0], arguments);
  }
  std::perror(fmt::format("cannot start {} as the user who ran sudo", arguments[0]).c_str());
  _exit(127);
}

}  // namespace headroom
