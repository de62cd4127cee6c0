#include "measure/serving/server_process.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/clock.h"
#include "hardware/platform/system_files.h"

namespace headroom {
namespace {

// The fields of /proc/PID/stat that follow the name start with the state and the parent.
Texts status_of(pid_t process) {
  const std::string stat = SystemFiles().text(fmt::format("/proc/{}/stat", process)).value_or("");
  return words(stat.substr(stat.rfind(')') + 1));
}

std::vector<pid_t> all_processes() {
  std::vector<pid_t> processes;
  for (const fs::path& entry : entries_of("/proc")) {
    if (const Count id = parse_integer(entry.filename().string()))
      processes.push_back(static_cast<pid_t>(*id));
  }
  return processes;
}

Texts sockets_listening_on(int64_t port) {
  constexpr std::string_view listening = "0A";
  Texts sockets;
  for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    for (const std::string& line : split(SystemFiles().text(table).value_or(""), '\n')) {
      const Texts cells = words(line);
      if (cells.size() > 9 && cells[1].ends_with(fmt::format(":{:04X}", port)) &&
          cells[3] == listening)
        sockets.push_back(fmt::format("socket:[{}]", cells[9]));
    }
  }
  return sockets;
}

std::string read_part(const FileDescriptor& file, off_t offset, size_t count) {
  std::string text(count, '\0');
  text.resize(std::max<ssize_t>(pread(file.get(), text.data(), count, offset), 0));
  return text;
}

FileDescriptor new_log(const fs::path& path) {
  write_atomically(path, "");
  return open_file(path, O_RDWR | O_APPEND);
}

}  // namespace

std::vector<pid_t> process_tree(pid_t root) {
  std::multimap<Count, pid_t> children;
  for (const pid_t process : all_processes()) {
    if (const Texts status = status_of(process); status.size() > 1)
      children.emplace(parse_integer(status[1]), process);
  }
  std::vector<pid_t> tree = {root};
  for (size_t i = 0; i < tree.size(); ++i) {
    for (auto [child, end] = children.equal_range(tree[i]); child != end; ++child)
      tree.push_back(child->second);
  }
  return tree;
}

std::optional<Listener> find_listener(int64_t port) {
  const Texts sockets = sockets_listening_on(port);
  for (const pid_t process : sockets.empty() ? std::vector<pid_t>() : all_processes()) {
    for (const fs::path& descriptor : entries_of(fmt::format("/proc/{}/fd", process))) {
      std::error_code gone;
      if (!contains(sockets, fs::read_symlink(descriptor, gone).string())) continue;
      const Text name = SystemFiles().text(fmt::format("/proc/{}/comm", process));
      return Listener{process, contains(Texts{"ssh", "sshd", "socat", "kubectl", "adb"}, name)};
    }
  }
  return {};
}

ServerProcess::ServerProcess(const Texts& command)
    : name_(command.at(0)),
      output_(new_log(folder_.path() / "output")),
      child_(command, {open_file("/dev/null", O_RDONLY).get(), output_.get(), output_.get()}) {}

ServerProcess::~ServerProcess() {
  constexpr double grace_s = 15;
  if (child_.poll()) return;
  // A shell that started the server does not pass the signal on.
  std::vector<pid_t> tree = process_tree(child_.pid());
  for (const pid_t process : tree) kill(process, SIGTERM);
  const auto has_ended = [](pid_t process) {
    const Texts status = status_of(process);
    return status.empty() || status[0] == "Z";
  };
  for (const int64_t end_ns = now_ns() + to_ns(grace_s); !tree.empty() && now_ns() < end_ns;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    std::erase_if(tree, has_ended);
  }
  for (const pid_t process : tree) kill(process, SIGKILL);
}

void ServerProcess::check_alive() {
  constexpr off_t tail_bytes = 4096;
  const auto exit = child_.poll();
  if (!exit) return;
  const off_t size = lseek(output_.get(), 0, SEEK_END);
  throw MachineError(
      "{} {}{}", name_, describe(*exit),
      last_output(read_part(output_, std::max<off_t>(size - tail_bytes, 0), tail_bytes)));
}

std::string ServerProcess::first_output() const { return read_part(output_, 0, 4 * mebibyte); }

}  // namespace headroom
