#include "dds/participant.h"

#include <fastdds/dds/domain/DomainParticipantFactory.hpp>
#include <fastdds/dds/topic/Topic.hpp>
#if __has_include(<fastdds/config.hpp>)
#include <fastdds/rtps/transport/UDPv4TransportDescriptor.hpp>
#else
#include <fastdds/rtps/transport/UDPv4TransportDescriptor.h>
#endif
#include <fstream>

#include "common/boundary.h"

namespace headroom::dds {
namespace {

// As much as the kernel grants, since a picture is many datagrams in a burst.
uint32_t socket_buffer(const char* limit_file) {
  constexpr uint32_t enough = 16 << 20;
  uint32_t limit = 0;
  std::ifstream(limit_file) >> limit;
  return std::min(limit, enough);
}

// UDP alone. Shared memory works only between like versions of Fast DDS, and outlives a crash.
void choose_transport(fast::DomainParticipantQos& qos, bool loopback_only) {
  auto udp = std::make_shared<eprosima::fastdds::rtps::UDPv4TransportDescriptor>();
  udp->sendBufferSize = socket_buffer("/proc/sys/net/core/wmem_max");
  udp->receiveBufferSize = socket_buffer("/proc/sys/net/core/rmem_max");
  if (loopback_only) udp->interfaceWhiteList = {"127.0.0.1"};
  qos.transport().use_builtin_transports = false;
  qos.transport().user_transports.push_back(udp);
}

}  // namespace

Participant::Participant(uint32_t domain, const std::string& user_data, bool loopback_only) {
  auto* factory = fast::DomainParticipantFactory::get_instance();
  factory->load_profiles();
  fast::DomainParticipantQos qos = factory->get_default_participant_qos();
  qos.name("/");
  qos.user_data().setValue({user_data.c_str(), user_data.c_str() + user_data.size() + 1});
  // A user's profile may have chosen its own.
  if (qos.transport().use_builtin_transports) choose_transport(qos, loopback_only);
  participant_ = factory->create_participant(domain, qos);
  if (participant_ == nullptr) throw std::runtime_error("Fast DDS finds no network to join it on");
  publisher_ = participant_->create_publisher(participant_->get_default_publisher_qos());
  subscriber_ = participant_->create_subscriber(participant_->get_default_subscriber_qos());
}

Participant::~Participant() {
  participant_->delete_contained_entities();
  fast::DomainParticipantFactory::get_instance()->delete_participant(participant_);
}

fast::Topic* Participant::topic_for(const HeadroomEndpointRequest& request) {
  fast::Topic*& topic = topics_[request.topic];
  if (topic != nullptr && topic->get_type_name() != request.type)
    throw plugin::BadInput("it is in use already, with another type");
  if (participant_->find_type(request.type).empty())
    fast::TypeSupport(new BytesType(request.type)).register_type(participant_);
  if (topic == nullptr) {
    topic = participant_->create_topic(request.topic, request.type,
                                       participant_->get_default_topic_qos());
  }
  if (topic == nullptr) throw std::runtime_error("Fast DDS makes no topic for it");
  return topic;
}

HeadroomEndpoint& Participant::open(const HeadroomEndpointRequest& request) {
  fast::Topic* topic = topic_for(request);
  return request.writes != 0 ? endpoints_.emplace_back(*publisher_, topic, request)
                             : endpoints_.emplace_back(*subscriber_, topic, request);
}

}  // namespace headroom::dds
