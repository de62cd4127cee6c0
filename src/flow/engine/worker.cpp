#include "flow/engine/worker.h"

#include <malloc.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/child_process.h"
#include "flow/engine/model_nodes.h"
#include "flow/engine/packing.h"
#include "flow/engine/shared_frames.h"
#include "record/serialize.h"

namespace headroom::flow {
namespace {

class ChannelPort final : public Port {
 public:
  explicit ChannelPort(Channel& channel) : channel_(channel) {}

  std::optional<Packet> next() override {
    channel_.send({{"wants", true}});
    const std::optional<Json> message = channel_.receive();
    if (!message) return {};
    const Json& order = *message;
    Frame frame;
    if (order.contains("offset"))
      frame = frame_of(SharedFrames::get(worker_frames_fd, order["offset"],
                                         {order.at("width"), order.at("height")}));
    if (order.contains("sample")) frame.sample = unpack_sample(order["sample"]);
    if (order.contains("values"))
      frame.values = std::make_shared<const Values>(unpack_values(order["values"]));
    Packet packet{std::make_shared<const Frame>(std::move(frame))};
    packet.context = std::make_shared<FrameContext>();
    packet.context->is_warmup = order.at("is_warmup");
    if (order.contains("legend"))
      given_legend_ = std::make_shared<const Legend>(order["legend"].get<Legend>());
    if (order.contains("given")) {
      Result given = unpack_result(order["given"], {});
      given.legend = given_legend_;
      packet.result = std::make_shared<const Result>(std::move(given));
    }
    return packet;
  }

  void deliver(Packet /*packet*/, Result result, const StageTimes& times) override {
    Json answer = {{"times", times}};
    answer["result"] = pack(result);
    channel_.send(answer, bytes_of_depth(result));
  }

  void reject(Packet /*packet*/, const Error& why) override {
    channel_.send({{"rejection", pack_error(why)}});
  }
  void lose(Packet /*packet*/) override { channel_.send({{"lost", true}}); }
  void describe(const NodeModel& about) override { channel_.send({{"about", about}}); }

  // Vendor libraries' exit handlers can crash or hang, and have nothing to save.
  [[noreturn]] void fail(const Error& error) override {
    channel_.send({{"error", pack_error(error)}});
    _exit(static_cast<int>(error.code()));
  }

 private:
  Channel& channel_;
  // It is sent only when it changes.
  std::shared_ptr<const Legend> given_legend_;
};

}  // namespace

void keep_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, 32 * mebibyte);
  mallopt(M_TRIM_THRESHOLD, 128 * mebibyte);
}

void run_model_worker() {
  become_supervised();
  keep_freed_memory();
  Channel channel{FileDescriptor(worker_channel_fd)};
  ChannelPort port(channel);
  GpuGate gate;
  try {
    const NodePlan plan = channel.receive().value();
    const auto model = make_local_model(plan, gate);
    NodeModel about = plan.about.value();
    const Legend legend = model->load(about);
    channel.send({{"legend", legend}, {"about", about}, {"processes", model->processes()}});
    model->run(port);
    std::quick_exit(0);
  } catch (const std::exception& exception) {
    port.fail(as_error(exception));
  }
}

}  // namespace headroom::flow
