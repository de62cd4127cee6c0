#include "flow/ros/message_set.h"

#include "flow/ros/kenning_messages.h"

namespace headroom::ros {
namespace {

MessageSet standard_messages() {
  using enum ResultKind;
  return {
      .name = "standard",
      .service_type = inference_service_type,
      .action_type = inference_action_type,
      .check_can_receive =
          [](ResultKind kind, Transport transport) {
            if (transport == Transport::topic && (kind == masks || kind == poses))
              throw InputError("vision_msgs has no {}; use a service, an action, or other messages",
                               name_of(kind));
          },
      .check_can_serve = [](ResultKind) {},
      .result_type = [](ResultKind kind) -> std::string {
        return kind == depth ? image_type : kind == classes ? classification_type : detections_type;
      },
      .read_result =
          [](Reader& in, ResultKind kind, Size) {
            if (kind == depth) return read_depth(in);
            return kind == classes ? read_classification(in) : read_detections(in);
          },
      .write_request = [](Writer& out, const Header& header, const Image& image, int64_t,
                          Transport) { write_image(out, header, image); },
      .read_answer =
          [](Reader& in, Size frame, Transport) {
            const bool succeeded = in.flag();
            const std::string message = in.text();
            if (!succeeded)
              throw InputError("the node failed{}{}", message.empty() ? "" : ": ", message);
            return read_inference(in, frame);
          },
      .write_answer =
          [](Writer& out, const Header& header, const Result& result, Size frame,
             const Text& failure) {
            out.put(!failure);
            out.text(failure.value_or(""));
            write_inference(out, header, result, frame);
          }};
}

}  // namespace

const std::vector<MessageSet>& message_sets() {
  static const std::vector<MessageSet> sets = {standard_messages(), kenning_messages()};
  return sets;
}

}  // namespace headroom::ros
