#include "hardware/platform/power_switch.h"

#include <fcntl.h>
#include <unistd.h>

#include <thread>

#include "base/child_process.h"
#include "base/clock.h"
#include "base/output_tail.h"
#include "base/resource/cache.h"
#include "base/resource/digest.h"
#include "base/text.h"
#include "hardware/platform/host.h"

namespace headroom {
namespace {

// Holds the first mode and the one that was set. A reboot keeps the mode, and so must keep this.
// Boards may share a home folder.
fs::path pending_file() {
  const SystemFiles files;
  return cache_folder() / "power-modes" /
         short_hash(host_name(files) + files.text("/etc/machine-id").value_or(""));
}

// Empty if the board's owner has chosen another mode since.
Count pending_first_id() {
  if (!fs::exists(pending_file())) return {};
  const Texts ids = words(read_file(pending_file(), mebibyte));
  return ids.size() == 2 && parse_integer(ids[1]) == current_mode_id(SystemFiles())
             ? parse_integer(ids[0])
             : Count();
}

// It goes on after Ctrl-C, which is when a mode has to be restored.
void switch_to(int64_t id, const std::string& name) {
  if (current_mode_id(SystemFiles()) == id) return;
  Texts command = {"nvpmodel", "-m", std::to_string(id)};
  if (geteuid() != 0) command.insert(command.begin(), {"sudo", "--non-interactive"});
  // Some modes need a reboot, and nvpmodel asks whether to do that now.
  const Pipe answer = make_pipe();
  write_all(answer.write_end.get(), "a pipe", "no\n");
  OutputTail output;
  ChildProcess tool(command, {answer.read_end.get(), output.write_end(), output.write_end()});
  for (const int64_t end_ns = now_ns() + to_ns(60); !tool.poll() && now_ns() < end_ns;) {
    output.read();
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  output.read();
  if (current_mode_id(SystemFiles()) == id) return;
  throw MachineError("`{}` did not put the board in {}{}", join(command, " "), name,
                     output.last_output());
}

}  // namespace

PowerSwitch::~PowerSwitch() {
  try {
    if (first_id_) restore();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): nobody is left to tell.
  }
}

void PowerSwitch::set(const std::string& mode) {
  const SystemFiles files;
  const NvpmodelConf conf = read_nvpmodel_conf(files);
  if (!first_id_) first_id_ = pending_first_id();
  if (!first_id_) first_id_ = current_mode_id(files);
  if (conf.modes.empty() || !first_id_)
    throw MachineError("this machine tells of no power mode that could be set and restored");
  Texts names;
  for (const ConfiguredMode& known : conf.modes) {
    const std::string name = lower(names.emplace_back(known.name));
    if (name != lower(mode) && name != "mode_" + lower(mode) && parse_integer(mode) != known.id)
      continue;
    switch_to(known.id, known.name);
    return write_atomically(pending_file(), fmt::format("{} {}", *first_id_, known.id));
  }
  throw MachineError("there is no power mode {}; there are {}", mode, join(names));
}

void PowerSwitch::restore() {
  if (const Count id = first_id_ ? std::exchange(first_id_, {}) : pending_first_id())
    switch_to(*id, fmt::format("mode {}, in which it was before", *id));
  fs::remove(pending_file());
}

bool PowerSwitch::is_pending() { return fs::exists(pending_file()); }

}  // namespace headroom
