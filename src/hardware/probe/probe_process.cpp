#include "hardware/probe/probe_process.h"

#include <poll.h>
#include <unistd.h>

#include <iostream>

#include "base/interrupt.h"
#include "base/mapping.h"
#include "base/plugin.h"
#include "headroom/probe_plugin.h"

namespace headroom {
namespace {

// Requests come on standard input. Each of them, and each reply, is a line of JSON.
constexpr int replies_fd = 3;

}  // namespace

void run_probe_worker(int device) {
  become_supervised();
  void* session = nullptr;
  for (std::string request; std::getline(std::cin, request);) {
    std::string reply;
    try {
      const auto& api = *static_cast<const HeadroomProbeApi*>(
          load_plugin("probe", "headroom_probe_plugin", HEADROOM_PROBE_ABI));
      if (session == nullptr) call_plugin(api.open, device, &session);
      const char* text = nullptr;
      call_plugin(api.measure, session, request.c_str(), &text);
      reply = text;
    } catch (const Error& error) {
      reply = dump_json({{"error", error.what()}});
    }
    write_all(replies_fd, "the supervisor's pipe", reply + '\n');
  }
  _exit(0);
}

ProbeProcess::ProbeProcess(int device)
    : output_(make_memory_file(0)),
      child_({own_executable(), probe_worker_argument, std::to_string(device)},
             {requests_.read_end.get(), output_.get(), output_.get(), replies_.write_end.get()}) {
  replies_.write_end = FileDescriptor();
}

Json ProbeProcess::ask(const Json& request) {
  write_all(requests_.write_end.get(), "the probe's pipe", dump_json(request) + '\n');
  std::string text;
  while (!text.ends_with('\n')) {
    throw_if_interrupted();
    pollfd pipe = {replies_.read_end.get(), POLLIN, 0};
    if (poll(&pipe, 1, 100) <= 0) continue;
    std::array<char, 65536> buffer;
    const ssize_t count = read(pipe.fd, buffer.data(), buffer.size());
    if (count <= 0) {
      const ChildExit exit = child_.wait();
      throw MachineError("the measuring process {}{}", describe(exit),
                         last_words(Mapping::shared(output_.get()).view()));
    }
    text.append(buffer.data(), count);
  }
  Json reply = Json::parse(text);
  if (reply.contains("error")) throw MachineError("{}", reply["error"].get<std::string>());
  return reply;
}

}  // namespace headroom
