#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <future>
#include <latch>
#include <thread>

#include "base/clock.h"
#include "base/sudo.h"
#include "runtime/model.h"

namespace headroom {
namespace {

// Linux ends the server with the thread that started it, and a caller's thread may end before its
// model does. The server is therefore started by a thread that lasts as long as it is needed.
class ServerProcess {
 public:
  ServerProcess(const Command& server, const std::vector<int>& descriptors) {
    std::packaged_task<void()> start(
        [&] { child_.emplace(as_sudo_user(server.arguments), descriptors, server.environment); });
    std::future<void> started = start.get_future();
    parent_ = std::jthread([start = std::move(start)](const std::stop_token& stop) mutable {
      start();
      std::latch ended(1);
      const std::stop_callback on_stop(stop, [&] { ended.count_down(); });
      ended.wait();
    });
    started.get();
  }

  pid_t pid() const { return child_.value().pid(); }
  ChildExit wait() { return child_.value().wait(); }

 private:
  std::jthread parent_;
  std::optional<ChildProcess> child_;
};

class PythonSession final : public Session {
 public:
  PythonSession(const Command& server, Pipe requests, Pipe answers)
      : child_(server, {open_file("/dev/null", O_RDONLY).get(), STDOUT_FILENO, STDERR_FILENO,
                        requests.read_end.get(), answers.write_end.get()}),
        requests_(std::move(requests.write_end)),
        answers_(std::move(answers.read_end)) {}

  Json call(const Json& request, std::span<const Tensor> tensors = {}) {
    write_all(requests_.get(), "Python's pipe", dump_json(request) + '\n');
    for (const Tensor& tensor : tensors)
      write_all(requests_.get(), "Python's pipe", tensor.bytes());
    size_t end = 0;
    while ((end = unread_.find('\n')) == std::string::npos) receive();
    Json answer = Json::parse(std::string_view(unread_).substr(0, end));
    unread_.erase(0, end + 1);
    if (answer.contains("error"))
      throw Error(static_cast<ExitCode>(answer["exit_code"].get<int>()), answer["error"]);
    return answer;
  }

  SessionInfo describe() override {
    SessionInfo info = read_description(call({{"call", "describe"}}));
    info.runtime.timed_in_python = true;
    info.can_capture = false;
    return info;
  }

  void set_inputs(std::span<const Tensor> inputs) override {
    Json listed = Json::array();
    for (const Tensor& input : inputs) {
      ensure(input.is_contiguous() && !input.device.is_cuda(), "contiguous inputs on the host");
      listed.push_back({{"type", name_of(input.type)}, {"shape", input.shape}});
    }
    call({{"call", "set_inputs"}, {"tensors", listed}}, inputs);
  }

  void enqueue() override {
    const int64_t start_ns = now_ns();
    const int64_t inside_ns = call({{"call", "run"}}).at("ns");
    overhead_ns_ = now_ns() - start_ns - inside_ns;
  }

  std::vector<Tensor> fetch_outputs() override {
    const Json answer = call({{"call", "outputs"}});
    std::vector<Tensor> outputs;
    for (const Json& entry : answer.at("tensors")) {
      const auto type = data_type_named(entry.at("type").get<std::string>());
      if (!type) throw InputError("the model's output {} is not of numbers", entry["name"].dump());
      const Tensor& output = outputs.emplace_back(
          Tensor::allocate(entry.at("name"), *type, entry.at("shape").get<Shape>()));
      while (unread_.size() < output.byte_size()) receive();
      unread_.copy(reinterpret_cast<char*>(output.data), output.byte_size());
      unread_.erase(0, output.byte_size());
    }
    return outputs;
  }

  std::vector<Tensor> output_views() override { return fetch_outputs(); }
  void capture() override { throw MachineError("a Python runtime captures no graph"); }
  std::vector<LayerSpan> end_profile() override { return {}; }
  pid_t process() const override { return child_.pid(); }
  int64_t overhead_ns() const override { return overhead_ns_; }

 private:
  void receive() {
    std::array<char, 65536> buffer;
    const ssize_t count = read(answers_.get(), buffer.data(), buffer.size());
    if (count < 0 && errno == EINTR) return;
    if (count <= 0) {
      throw MachineError("the Python process that runs the model {}",
                         headroom::describe(child_.wait()));
    }
    unread_.append(buffer.data(), count);
  }

  ServerProcess child_;
  FileDescriptor requests_;
  FileDescriptor answers_;
  std::string unread_;
  int64_t overhead_ns_ = 0;
};

}  // namespace

std::unique_ptr<Session> open_python_session(const Command& server, const std::string& file,
                                             const Json& parameters, Device device) {
  auto session = std::make_unique<PythonSession>(server, make_pipe(), make_pipe());
  session->call({{"call", "open"},
                 {"model", file},
                 {"parameters", parameters},
                 {"device", to_string(device)}});
  return session;
}

}  // namespace headroom
