#include "base/secrets.h"
#include "base/text.h"
#include "data/video.h"
#include "flow/nodes/playback.h"
#include "flow/nodes/types.h"

namespace headroom::flow {
namespace {

struct Deadline {
  const FlowContext& context;
  int64_t timeout_ns;
  int64_t since_ns = now_ns();

  bool has_run_out() const { return now_ns() - since_ns > timeout_ns; }

  static int is_over(void* opaque) {
    const auto& self = *static_cast<const Deadline*>(opaque);
    return static_cast<int>(self.context.is_stopping() || self.has_run_out());
  }
};

void read_stream(const NodeSetup& setup, const Emit& emit) {
  const auto url = setup.parameters.get<std::string>("url");
  const auto timeout_s = setup.parameters.get<double>("timeout");
  Deadline deadline{setup.context, to_ns(timeout_s)};
  try {
    VideoReader reader(url, setup.parameters.get<std::string>("transport"),
                       {Deadline::is_over, &deadline});
    for (; reader.advance(); deadline.since_ns = now_ns()) {
      const int64_t decoded_ns = now_ns();
      for (int64_t left = reader.take_damaged(); left > 0; --left)
        setup.skip_malformed("it cannot be decoded");
      Frame frame = frame_of(reader.image());
      frame.captured_ns = decoded_ns;
      frame.decode_ns = now_ns() - decoded_ns;
      frame.is_live = true;
      frame.rate_hz = reader.frame_rate();
      if (!emit(std::move(frame))) return;
    }
  } catch (const Error& error) {
    if (!deadline.has_run_out()) throw MachineError("{}", error.what());
  }
  if (deadline.has_run_out())
    throw MachineError("{} gave no frame for {} s", redact(url), timeout_s);
  throw MachineError("{} has ended", redact(url));
}

}  // namespace

NodeType rtsp_source() {
  NodeType type = connection(
      {"RTSP",
       "A network camera's stream, decoded on the CPU. Its frames count as captured once decoded.",
       {required_text("url",
                      "rtsp://USER:PASSWORD@HOST/PATH. Messages and Records mask the secrets."),
        {"transport", ValueType::text, "udp has less delay, and may lose packets.", "tcp",
         one_of({"tcp", "udp"})},
        seconds_parameter("timeout", "Seconds with no frame after which it counts as lost.", 10)}},
      read_stream);
  type.check = [](const Parameters& parameters) {
    const std::string url = lower(parameters.get<std::string>("url"));
    if (!url.starts_with("rtsp://") && !url.starts_with("rtsps://"))
      throw InputError("url must start with rtsp:// or rtsps://");
  };
  return type;
}

}  // namespace headroom::flow
