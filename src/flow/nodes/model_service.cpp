
#include "flow/nodes/types.h"

namespace headroom::flow {
namespace {

Frame read_request(const NodeSetup& setup, ros::Reader& in) {
  const int64_t arrived_ns = now_ns();
  try {
    const ros::ImageMessage message = ros::ImageMessage::read(in);
    Frame frame{message.colour()};
    frame.captured_ns = arrived_ns;
    frame.is_live = true;
    frame.header = message.header;
    return frame;
  } catch (const InputError& error) {
    setup.skip_malformed(error.what());
    throw;
  }
}

}  // namespace

std::unique_ptr<ros::Server> serve_model(const NodeSetup& setup, const Legend& legend, Ask ask) {
  const ros::MessageSet& messages = messages_of(setup.parameters);
  messages.check_can_serve(legend.kind);
  const auto nothing = std::make_shared<const Result>();
  // A client that gets no response waits for ever, so every failure is one.
  auto answer = [=, ask = std::move(ask)](ros::Reader& in, ros::Writer& out) {
    Frame frame = frame_of(Image(1, 1, 3));
    std::shared_ptr<const Result> result = nothing;
    Text failure;
    try {
      result = ask(frame = read_request(setup, in));
    } catch (const Error& error) {
      failure = error.what();
    }
    messages.write_answer(out, frame.header.value_or(ros::Header()), *result, frame.size(),
                          failure);
  };
  const auto name = setup.parameters.get<std::string>("service");
  const char* type = messages.service_type;
  ros::Node& node = setup.context.ros();
  auto server = std::make_unique<ros::Server>(
      node, name, type, std::move(answer), [setup](const auto& why) { setup.skip_malformed(why); });
  setup.context.tell(
      fmt::format("{}: serving {} ({})", setup.name, node.names().resolve(name), type));
  return server;
}

}  // namespace headroom::flow
