#include "hardware/probe/probe_client.h"

#include "base/interrupt.h"
#include "hardware/platform/available_memory.h"

namespace headroom {

ProbeClient::ProbeClient(Device device, Probe& probe, Progress& progress)
    : index_(device.index), probe_(probe), progress_(progress) {
  const auto described = attempt("starting", {{"measure", "device"}});
  if (!described) throw MachineError("cannot use {}: {}", to_string(device), failure_);
  device_ = *described;
  // On shared memory CUDA counts the page cache as taken, though the kernel gives it up on demand.
  if (const auto room = free_memory(device); room && room->is_system)
    device_["free_bytes"] = room->bytes;
}

std::optional<Json> ProbeClient::attempt(const std::string& name, const Json& request) {
  throw_if_interrupted();
  progress_.update(name, {});
  if (!process_ || !process_->is_alive()) process_ = std::make_unique<ProbeProcess>(index_);
  Json reply;
  try {
    reply = process_->ask(request);
  } catch (const MachineError& error) {
    failure_ = error.what();
    return {};
  }
  if (!reply.contains("wrong")) return reply;
  note_wrong(name, reply["wrong"]);
  return {};
}

std::optional<Json> ProbeClient::measure(const std::string& name, const Json& request) {
  const size_t noted = probe_.skipped.size();
  auto reply = attempt(name, request);
  if (!reply && probe_.skipped.size() == noted) probe_.skipped.push_back({name, failure_});
  return reply;
}

void ProbeClient::note_wrong(const std::string& name, const std::string& reason) {
  failure_ = reason;
  probe_.skipped.push_back({name, reason, true});
}

}  // namespace headroom
