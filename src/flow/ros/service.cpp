#include "flow/ros/service.h"

#include "base/clock.h"

namespace headroom::ros {

Server::Server(Node& node, const std::string& service, const std::string& type, Answer answer,
               Complain complain)
    : ends_(node.open_service(service, type, true)), answer_(std::move(answer)) {
  thread_ = std::jthread([this, complain = std::move(complain)](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      try {
        if (const auto request = ends_.reader.take(0.05)) reply(*request);
      } catch (const std::exception& error) {
        complain(fmt::format("a request to {}: {}", ends_.reader.name(), error.what()));
      }
    }
  });
}

void Server::reply(const HeadroomSample& request) const {
  Reader in(bytes_of(request));
  Writer out;
  answer_(in, out);

  HeadroomSampleId answered = request.id;
  if (!same_guid(request.related.writer, {})) answered.writer = request.related.writer;
  // A new client's request can arrive before its reader is discovered, and the reply would be lost.
  constexpr uint8_t reader_kind = 0x04;
  const bool names_reader = (answered.writer.bytes[15] & reader_kind) != 0;
  const int64_t end_ns = now_ns() + to_ns(1);
  while (names_reader && !ends_.writer.is_matched(&answered.writer) && now_ns() < end_ns)
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  ends_.writer.write(out.take(), &answered);
}

int64_t Client::send(std::string_view request) const {
  const HeadroomSampleId reader{ends_.reader.guid(), 0};
  return ends_.writer.write(request, &reader).sequence;
}

// Every client of a service is sent every reply.
std::optional<Client::Reply> Client::receive(double timeout_s) const {
  const auto sample = ends_.reader.take(timeout_s);
  if (!sample || !(same_guid(sample->related.writer, ends_.reader.guid()) ||
                   same_guid(sample->related.writer, ends_.writer.guid())))
    return {};
  return Reply{sample->related.sequence, bytes_of(*sample)};
}

}  // namespace headroom::ros
