#include "flow/nodes/user_process.h"

#include <fcntl.h>

#include "base/output_tail.h"

namespace headroom::flow {
namespace {

void send_array(const Value* value, LineSocket& socket) {
  const auto send = [&](const Shape& shape, const char* type, const void* data, size_t bytes) {
    socket.send({{"shape", shape}, {"type", type}, {"bytes", bytes}},
                {static_cast<const char*>(data), bytes});
  };
  const auto send_floats = [&](const Shape& shape, const void* data) {
    send(shape, "float32", data, element_count(shape) * sizeof(float));
  };
  if (const auto* picture = std::get_if<SharedImage>(value)) {
    const Image& image = *picture->pixels;
    send({image.height, image.width, image.channels}, "uint8", image.pixels.data(),
         image.pixels.size());
  } else if (const auto* plane = std::get_if<Plane>(value)) {
    send_floats({plane->size.height, plane->size.width}, plane->values.data());
  } else if (const auto* audio = std::get_if<Audio>(value)) {
    send_floats({std::ssize(audio->samples)}, audio->samples.data());
  } else if (const auto* tensor = std::get_if<Tensor>(value)) {
    send_floats(tensor->shape, tensor->copy_as(DataType::float32).data);
  } else {
    socket.send(Json::object());
  }
}

}  // namespace

UserProcess::UserProcess(const NodeSetup& setup, const Texts& command, const Json& arguments,
                         SocketPair sockets)
    : setup_(setup),
      socket_(std::move(sockets.ours), [this] { check_patience(); }),
      child_(command,
             {open_file("/dev/null", O_RDONLY).get(), output_.write_end.get(),
              output_.write_end.get(), std::exchange(sockets.theirs, FileDescriptor()).get()}) {
  fcntl(output_.read_end.get(), F_SETFL, O_NONBLOCK);
  socket_.send(arguments);
  receive();
}

void UserProcess::pass_output_on() {
  constexpr size_t longest_line = 4096;
  drain(output_.read_end, unfinished_line_);
  Texts lines = split(unfinished_line_, '\n');
  unfinished_line_.clear();
  if (!lines.empty() && lines.back().size() < longest_line)
    std::swap(unfinished_line_, lines.back());
  for (const std::string& line : lines) {
    if (!line.empty())
      setup_.context.tell(setup_.name + ": " + one_line(line.substr(0, longest_line)));
  }
}

void UserProcess::check_patience() {
  pass_output_on();
  if (!asked_ns_ && setup_.context.is_stopping()) throw Error(ExitCode::interrupted, "interrupted");
  if (asked_ns_ && to_seconds(now_ns() - *asked_ns_) > timeout_s_)
    throw MachineError("it gave no answer in {} s, which is its timeout", timeout_s_);
}

Json UserProcess::receive() {
  std::optional<Json> message = socket_.receive();
  pass_output_on();
  if (!message) {
    // It may only have closed the socket.
    while (!child_.poll()) {
      check_patience();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    throw MachineError("its process {}", describe(child_.wait()));
  }
  if (message->contains("error"))
    throw InputError("{}", one_line(message->at("error").get<std::string>()));
  return std::move(*message);
}

Json UserProcess::process(const Json& frame, const Values& arrays) {
  asked_ns_ = now_ns();
  socket_.send(frame);
  Json message;
  while ((message = receive()).contains("wants")) {
    check_patience();
    send_array(find_value(arrays, message["wants"].get<std::string>()), socket_);
  }
  return std::move(message.at("outputs"));
}

void UserProcess::finish() {
  asked_ns_ = now_ns();
  socket_.close_sending();
  try {
    receive();
  } catch (const Error&) {
    return;  // It has ended, or is about to be killed.
  }
}

}  // namespace headroom::flow
