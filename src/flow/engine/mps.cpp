#include "flow/engine/mps.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/clock.h"
#include "base/mapping.h"
#include "base/text.h"

namespace headroom::flow {
namespace {

constexpr const char* mps_control = "nvidia-cuda-mps-control";
constexpr const char* pipe_variable = "CUDA_MPS_PIPE_DIRECTORY";
constexpr int keeper_channel_fd = 3;
constexpr double mps_patience_s = 10;

bool comes_true(const std::function<bool()>& condition) {
  const int64_t end_ns = now_ns() + to_ns(mps_patience_s);
  while (!condition()) {
    if (now_ns() > end_ns) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

std::string whole_text(const FileDescriptor& file) {
  lseek(file.get(), 0, SEEK_SET);
  return read_all(file.get(), "what MPS printed", mebibyte);
}

// Empty if no daemon answers.
Text ask_daemon(const std::string& command, const Texts& environment = {}) {
  const FileDescriptor input = make_memory_file(0);
  const FileDescriptor output = make_memory_file(0);
  write_all(input.get(), "a command to MPS", command + '\n');
  lseek(input.get(), 0, SEEK_SET);
  ChildProcess control({mps_control}, {input.get(), output.get(), output.get()}, environment);
  if (!comes_true([&] { return control.poll().has_value(); })) return {};
  const ChildExit exit = control.wait();
  return exit.succeeded() ? whole_text(output) : Text();
}

// For a process with one thread.
class ForegroundDaemon {
 public:
  ForegroundDaemon() : pid_(fork()) {
    if (pid_ < 0) throw file_error("start", mps_control, errno);
    if (pid_ > 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) std::signal(number, SIG_DFL);
    for (const int target : {STDOUT_FILENO, STDERR_FILENO}) dup2(output_.get(), target);
    execlp(mps_control, mps_control, "-f", nullptr);
    _exit(127);
  }

  // Its servers wait a while for clients that are still finishing.
  ~ForegroundDaemon() {
    try {
      if (!has_ended() && ask_daemon("quit -t 5")) comes_true([&] { return has_ended(); });
    } catch (const Error&) {
      kill(pid_, SIGTERM);
    }
    kill(-pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  void wait_until_ready() const {
    if (comes_true([&] { return has_ended() || ask_daemon("get_server_list"); }) && !has_ended())
      return;
    throw MachineError("the MPS daemon did not start{}", last_output(whole_text(output_)));
  }

 private:
  // It is not reaped, so that its number stays its group's.
  bool has_ended() const {
    siginfo_t state{};
    return waitid(P_PID, pid_, &state, WEXITED | WNOHANG | WNOWAIT) != 0 || state.si_pid != 0;
  }

  FileDescriptor output_ = make_memory_file(0);
  pid_t pid_;
};

void keep_daemon(const std::string& wanted, Channel& channel) {
  const TemporaryFolder own;
  const fs::path folder = wanted.empty() ? own.path() : fs::absolute(wanted);
  make_folders(folder);
  setenv(pipe_variable, folder.c_str(), 1);
  setenv("CUDA_MPS_LOG_DIRECTORY", own.path().c_str(), 1);
  if (ask_daemon("get_server_list"))
    throw MachineError("another MPS daemon is using {}", folder.string());
  const ForegroundDaemon daemon;
  daemon.wait_until_ready();
  channel.send({{"folder", folder}});
  channel.receive();
}

// A number would mean one GPU to the daemon and another to its clients. A Jetson has only one.
Texts only_this_gpu(const HeadroomGpu& gpu) {
  if (gpu.integrated != 0) return {};
  return {fmt::format("CUDA_VISIBLE_DEVICES={}", gpu.uuid)};
}

}  // namespace

MpsDaemon::MpsDaemon(const Text& folder, const HeadroomGpu& gpu)
    : MpsDaemon(folder, gpu, make_socket_pair()) {}

MpsDaemon::MpsDaemon(const Text& folder, const HeadroomGpu& gpu, SocketPair sockets)
    : environment_(only_this_gpu(gpu)), channel_(sockets.ours), keeper_([&]() -> ChildProcess {
        const FileDescriptor nothing = open_file("/dev/null", O_RDWR);
        const FileDescriptor theirs = std::move(sockets.theirs);
        return {{own_executable(), mps_keeper_argument, folder.value_or("")},
                {nothing.get(), nothing.get(), nothing.get(), theirs.get()},
                environment_};
      }()) {
  const std::optional<Json> answer = channel_.receive();
  if (answer && answer->contains("folder")) {
    environment_.push_back(
        fmt::format("{}={}", pipe_variable, answer->at("folder").get<std::string>()));
    return;
  }
  const ChildExit exit = keeper_.wait();
  throw MachineError("cannot use MPS: {}", answer ? unpack_error(answer->at("error")).what()
                                                  : "its keeper " + describe(exit));
}

MpsDaemon::~MpsDaemon() {
  channel_.close_sending();
  keeper_.wait();
}

int64_t MpsDaemon::client_count() const {
  int64_t count = 0;
  for (const std::string& server :
       words(ask_daemon("get_server_list", environment_).value_or(""))) {
    if (!parse_integer(server)) continue;
    count += count_if(words(ask_daemon("get_client_list " + server, environment_).value_or("")),
                      [](const std::string& word) { return parse_integer(word).has_value(); });
  }
  return count;
}

int run_mps_keeper(const std::string& folder) {
  // A signal to Headroom's whole group must not reach it.
  setsid();
  ignore_interrupts();
  std::signal(SIGPIPE, SIG_IGN);
  Channel channel{FileDescriptor(keeper_channel_fd)};
  try {
    keep_daemon(folder, channel);
    return 0;
  } catch (const std::exception& exception) {
    channel.send({{"error", pack_error(as_error(exception))}});
    return 1;
  }
}

}  // namespace headroom::flow
