#include "dds/endpoint.h"

#include <fastdds/dds/publisher/DataWriter.hpp>
#include <fastdds/dds/publisher/Publisher.hpp>
#include <fastdds/dds/subscriber/DataReader.hpp>
#include <fastdds/dds/subscriber/SampleInfo.hpp>
#include <fastdds/dds/subscriber/Subscriber.hpp>

namespace headroom::dds {
namespace {

template <typename Qos>
Qos with_policies(Qos qos, const HeadroomEndpointRequest& request) {
  qos.reliability().kind =
      request.is_reliable != 0 ? fast::RELIABLE_RELIABILITY_QOS : fast::BEST_EFFORT_RELIABILITY_QOS;
  qos.durability().kind = request.is_transient_local != 0 ? fast::TRANSIENT_LOCAL_DURABILITY_QOS
                                                          : fast::VOLATILE_DURABILITY_QOS;
  qos.history().kind = fast::KEEP_LAST_HISTORY_QOS;
  qos.history().depth = request.depth;
  qos.resource_limits().allocated_samples = 1;
  qos.endpoint().history_memory_policy = rtps::PREALLOCATED_WITH_REALLOC_MEMORY_MODE;
  qos.data_sharing().off();
  return qos;
}

HeadroomSampleId plain_id(const rtps::SampleIdentity& identity) {
  return {plain(identity.writer_guid()),
          static_cast<int64_t>(identity.sequence_number().to64long())};
}

}  // namespace

Endpoint::Endpoint(fast::Publisher& publisher, fast::Topic* topic,
                   const HeadroomEndpointRequest& request) {
  fast::DataWriterQos qos = with_policies(publisher.get_default_datawriter_qos(), request);
  // A reader asks for lost fragments only after a heartbeat, which is otherwise seconds away.
  heartbeat_period(qos) = milliseconds(10);
  writer_ = publisher.create_datawriter(topic, qos, this, fast::StatusMask::publication_matched());
  if (writer_ == nullptr) throw std::runtime_error("Fast DDS makes no writer for it");
}

Endpoint::Endpoint(fast::Subscriber& subscriber, fast::Topic* topic,
                   const HeadroomEndpointRequest& request) {
  reader_ = subscriber.create_datareader(
      topic, with_policies(subscriber.get_default_datareader_qos(), request), this,
      fast::StatusMask::subscription_matched());
  if (reader_ == nullptr) throw std::runtime_error("Fast DDS makes no reader for it");
}

HeadroomGuid Endpoint::guid() const {
  return plain(writer_ != nullptr ? writer_->guid() : reader_->guid());
}

HeadroomSampleId Endpoint::write(std::string_view bytes, const HeadroomSampleId* related) {
  rtps::WriteParams parameters;
  if (related != nullptr) {
    rtps::SampleIdentity& identity = parameters.related_sample_identity();
    identity.writer_guid() = native(related->writer);
    identity.sequence_number() = rtps::SequenceNumber_t(
        static_cast<int32_t>(related->sequence >> 32), static_cast<uint32_t>(related->sequence));
  }
  Payload payload{bytes, {}};
  if (!succeeded(writer_->write(&payload, parameters)))
    throw std::runtime_error("Fast DDS does not take the message");
  return plain_id(parameters.sample_identity());
}

HeadroomSample Endpoint::take(int timeout_ms) {
  fast::SampleInfo info;
  if (!reader_->wait_for_unread_message(milliseconds(timeout_ms)) ||
      !succeeded(reader_->take_next_sample(&taken_, &info)) || !info.valid_data)
    return {};
  return {taken_.incoming.data(), taken_.incoming.size(), plain_id(info.sample_identity),
          plain_id(info.related_sample_identity)};
}

bool Endpoint::is_matched(const HeadroomGuid* peer) {
  const std::scoped_lock lock(peers_mutex_);
  return peer != nullptr ? peers_.contains(native(*peer)) : !peers_.empty();
}

int Endpoint::count_incompatible() {
  fast::IncompatibleQosStatus status;
  if (writer_ != nullptr) writer_->get_offered_incompatible_qos_status(status);
  if (reader_ != nullptr) reader_->get_requested_incompatible_qos_status(status);
  return static_cast<int>(status.total_count);
}

void Endpoint::flush(int timeout_ms) {
  writer_->wait_for_acknowledgments(milliseconds(timeout_ms));
}

void Endpoint::on_publication_matched(fast::DataWriter* /*writer*/,
                                      const fast::PublicationMatchedStatus& status) {
  note_peer(status.last_subscription_handle, status.current_count_change);
}

void Endpoint::on_subscription_matched(fast::DataReader* /*reader*/,
                                       const fast::SubscriptionMatchedStatus& status) {
  note_peer(status.last_publication_handle, status.current_count_change);
}

void Endpoint::note_peer(const rtps::InstanceHandle_t& peer, int change) {
  const std::scoped_lock lock(peers_mutex_);
  if (change > 0) peers_.insert(rtps::iHandle2GUID(peer));
  if (change < 0) peers_.erase(rtps::iHandle2GUID(peer));
}

}  // namespace headroom::dds
