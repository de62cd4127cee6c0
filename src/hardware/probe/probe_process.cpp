#include "hardware/probe/probe_process.h"

#include <unistd.h>

#include "base/interrupt.h"
#include "base/mapping.h"
#include "base/plugin.h"
#include "headroom/probe_plugin.h"

namespace headroom {

void run_probe_worker(int device) {
  become_supervised();
  const FileDescriptor socket(STDIN_FILENO);
  Channel supervisor(socket);
  void* session = nullptr;
  while (const auto request = supervisor.receive()) {
    try {
      const auto& api = *static_cast<const HeadroomProbeApi*>(
          load_plugin("probe", "headroom_probe_plugin", HEADROOM_PROBE_ABI));
      if (session == nullptr) call_plugin(api.open, device, &session);
      const char* text = nullptr;
      call_plugin(api.measure, session, dump_json(*request).c_str(), &text);
      supervisor.send(Json::parse(text));
    } catch (const Error& error) {
      supervisor.send({{"error", error.what()}});
    }
  }
  _exit(0);
}

ProbeProcess::ProbeProcess(int device, const SocketPair& sockets)
    : channel_(sockets.ours),
      output_(make_memory_file(0)),
      child_({own_executable(), probe_worker_argument, std::to_string(device)},
             {sockets.theirs.get(), output_.get(), output_.get()}) {}

Json ProbeProcess::ask(const Json& request) {
  channel_.send(request);
  while (!channel_.wait(0.1)) throw_if_interrupted();
  const std::optional<Json> reply = channel_.receive();
  if (!reply) {
    const ChildExit exit = child_.wait();
    throw MachineError("the measuring process {}{}", describe(exit),
                       last_output(Mapping::shared(output_.get()).view()));
  }
  if (reply->contains("error")) throw MachineError("{}", reply->at("error").get<std::string>());
  return *reply;
}

}  // namespace headroom
