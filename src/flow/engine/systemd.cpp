#include "flow/engine/systemd.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "base/environment.h"
#include "base/files.h"

namespace headroom::flow {

void notify_systemd(std::string_view state) {
  const std::string path = environment("NOTIFY_SOCKET").value_or("");
  sockaddr_un address{AF_UNIX, {}};
  if (path.empty() || path.size() >= sizeof address.sun_path) return;
  path.copy(address.sun_path, path.size());
  if (path[0] == '@') address.sun_path[0] = 0;
  const FileDescriptor sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sendto(sender.get(), state.data(), state.size(), MSG_DONTWAIT,
         reinterpret_cast<const sockaddr*>(&address),
         offsetof(sockaddr_un, sun_path) + path.size());
}

}  // namespace headroom::flow
