#pragma once

#include <fastdds/dds/publisher/DataWriterListener.hpp>
#include <fastdds/dds/subscriber/DataReaderListener.hpp>
#include <mutex>
#include <set>

#include "dds/library.h"

namespace headroom::dds {

// A writer or a reader. Its participant deletes that, and only then this.
class Endpoint : private fast::DataWriterListener, private fast::DataReaderListener {
 public:
  Endpoint(fast::Publisher& publisher, fast::Topic* topic, const HeadroomEndpointRequest& request);
  Endpoint(fast::Subscriber& subscriber, fast::Topic* topic,
           const HeadroomEndpointRequest& request);

  HeadroomGuid guid() const;
  HeadroomSampleId write(std::string_view bytes, const HeadroomSampleId* related);
  HeadroomSample take(int timeout_ms);
  bool is_matched(const HeadroomGuid* peer);
  int count_incompatible();
  void flush(int timeout_ms);

 private:
  void on_publication_matched(fast::DataWriter* writer,
                              const fast::PublicationMatchedStatus& status) override;
  void on_subscription_matched(fast::DataReader* reader,
                               const fast::SubscriptionMatchedStatus& status) override;
  void note_peer(const rtps::InstanceHandle_t& peer, int change);

  std::mutex peers_mutex_;
  std::set<rtps::GUID_t> peers_;
  Payload taken_;
  fast::DataWriter* writer_ = nullptr;
  fast::DataReader* reader_ = nullptr;
};

}  // namespace headroom::dds

struct HeadroomEndpoint : headroom::dds::Endpoint {
  using Endpoint::Endpoint;
};
