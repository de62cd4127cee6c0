#pragma once

#include <list>
#include <map>

#include "dds/endpoint.h"

namespace headroom::dds {

class Participant {
 public:
  Participant(uint32_t domain, const std::string& user_data, bool loopback_only);
  Participant(const Participant&) = delete;
  Participant& operator=(const Participant&) = delete;
  ~Participant();

  HeadroomGuid guid() const { return plain(participant_->guid()); }
  HeadroomEndpoint& open(const HeadroomEndpointRequest& request);

 private:
  fast::Topic* topic_for(const HeadroomEndpointRequest& request);

  fast::DomainParticipant* participant_ = nullptr;
  fast::Publisher* publisher_ = nullptr;
  fast::Subscriber* subscriber_ = nullptr;
  std::map<std::string, fast::Topic*> topics_;
  std::list<HeadroomEndpoint> endpoints_;
};

}  // namespace headroom::dds
