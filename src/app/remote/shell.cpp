#include "app/remote/shell.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <random>
#include <thread>

#include "base/clock.h"
#include "base/environment.h"
#include "base/interrupt.h"
#include "base/mapping.h"
#include "base/text.h"

namespace headroom {
namespace {

constexpr size_t max_reply_bytes = 256 * mebibyte;
constexpr int poll_ms = 100;
constexpr const char* end_of_reply = R"(printf '\n%s %d\n' "$mark" $?)";

std::string shell_word(const std::string& text) {
  return "'" + replace_all(text, "'", R"('\'')") + "'";
}

bool ends_within(ChildProcess& process, double seconds) {
  for (const int64_t end_ns = now_ns() + to_ns(seconds); !process.poll() && now_ns() < end_ns;)
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  return process.poll().has_value();
}

}  // namespace

double target_patience_s() {
  const std::string text = environment("HEADROOM_TARGET_TIMEOUT").value_or("30");
  const Number seconds = parse_number(text);
  if (!seconds || *seconds < 1 || *seconds > 86400)
    throw InputError("HEADROOM_TARGET_TIMEOUT takes 1 to 86400 seconds, not '{}'", text);
  return *seconds;
}

RemoteShell::RemoteShell(const Address& address, Progress& progress)
    : name_(address.name()),
      mark_(fmt::format("headroom-{:x}{:x}", std::random_device()(), std::random_device()())),
      errors_(memfd_create("errors", MFD_CLOEXEC)) {
  address.check();
  // A queue takes any time, and a person who is asked for a password some.
  const bool may_prompt = static_cast<bool>(FileDescriptor(open("/dev/tty", O_RDONLY | O_CLOEXEC)));
  const double patience_s = target_patience_s() * (may_prompt ? 4 : 2);
  // Ctrl-C must leave the connection up, so that what was measured can come back.
  Texts command = {"sh", "-c", R"(trap "" INT TERM HUP; exec "$@")", "headroom"};
  append(command, address.shell_command());
  progress.update("Waiting for " + name_, {});
  {
    SocketPair ends = make_socket_pair();
    process_.emplace(command, std::vector{ends.theirs.get(), ends.theirs.get(), errors_.get()});
    socket_ = std::move(ends.ours);
  }
  write(fmt::format("mark={}; {}\n", mark_, end_of_reply));
  await_reply(address.launcher.empty() ? patience_s : Number());
  has_answered_ = true;
}

RemoteShell::~RemoteShell() {
  shutdown(socket_.get(), SHUT_RDWR);
  if (process_ && !ends_within(*process_, 2)) {
    // Unlike a kill, this lets a launcher give its place back.
    kill(process_->pid(), SIGTERM);
    ends_within(*process_, 0.5);
  }
}

std::string RemoteShell::read_errors() {
  std::string text;
  std::array<char, 4096> piece{};
  for (ssize_t got = 0; (got = pread(errors_.get(), piece.data(), piece.size(), errors_read_)) > 0;
       errors_read_ += got)
    text.append(piece.data(), got);
  return text;
}

MachineLost RemoteShell::lost(std::string_view what) {
  ends_within(process_.value(), 1);
  process_->kill();
  return MachineLost("{} {}{}", has_answered_ ? what : "cannot reach", name_,
                     last_output(read_errors()));
}

void RemoteShell::write(std::string_view bytes) {
  for (int64_t moved_ns = now_ns(); !bytes.empty();) {
    throw_if_interrupted();
    const ssize_t sent =
        send(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent > 0) {
      bytes.remove_prefix(sent);
      moved_ns = now_ns();
    } else if (errno != EAGAIN || now_ns() - moved_ns > to_ns(target_patience_s())) {
      throw lost("lost the connection to");
    } else {
      pollfd room{socket_.get(), POLLOUT, 0};
      poll(&room, 1, poll_ms);
    }
  }
}

// A shell may read ahead, so nothing more is written until it has replied.
void RemoteShell::start(const char* script, const Texts& arguments) {
  std::string line = "set --";
  for (const std::string& argument : arguments) line += " " + shell_word(argument);
  write(fmt::format("{}; {}\n", line, script));
}

RemoteShell::Reply RemoteShell::await_reply(Number patience_s) {
  std::string text;
  std::array<char, 65536> piece{};
  for (int64_t heard_ns = now_ns(); text.size() < max_reply_bytes;) {
    throw_if_interrupted();
    if (pollfd end{socket_.get(), POLLIN, 0}; poll(&end, 1, poll_ms) <= 0) {
      if (patience_s && now_ns() - heard_ns > to_ns(*patience_s)) break;
      continue;
    }
    const ssize_t got = read(socket_.get(), piece.data(), piece.size());
    if (got <= 0) break;
    heard_ns = now_ns();
    text.append(piece.data(), got);
    const size_t end =
        text.find("\n" + mark_ + " ", text.size() - std::min(text.size(), mark_.size() + 8));
    if (end != std::string::npos && text.ends_with('\n'))
      return {text.ends_with(" 0\n"), text.substr(0, end)};
  }
  throw lost("lost the connection to");
}

RemoteShell::Reply RemoteShell::attempt(const char* script, const Texts& arguments) {
  start(fmt::format("{{ {}\n}} </dev/null; {}", script, end_of_reply).c_str(), arguments);
  return await_reply(4 * target_patience_s());
}

std::string RemoteShell::run(std::string_view purpose, const char* script, const Texts& arguments) {
  read_errors();
  Reply reply = attempt(script, arguments);
  if (reply.succeeded) return std::move(reply.output);
  // Standard error is a stream of its own, and may come later.
  attempt("sleep 0.2");
  throw MachineError("cannot {} on {}{}", purpose, name_, last_output(read_errors()));
}

void RemoteShell::upload(const fs::path& file, const fs::path& destination) {
  const Mapping content = Mapping::read_only(file);
  // If it failed halfway, the shell would take the rest for commands.
  const std::string script = fmt::format(
      R"(mkdir -p "$1" && {0} && head -c "$3" >"$2" && chmod 755 "$2" || exit; {0})", end_of_reply);
  start(script.c_str(),
        {destination.parent_path(), destination, std::to_string(content.view().size())});
  await_reply(target_patience_s());
  write(content.view());
  await_reply(4 * target_patience_s());
}

const FileDescriptor& RemoteShell::become(const Texts& command) {
  read_errors();
  start(R"(exec "$@")", command);
  return socket_;
}

}  // namespace headroom
