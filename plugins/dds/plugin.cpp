#include "common/boundary.h"
#include "dds/participant.h"

struct HeadroomParticipant : headroom::dds::Participant {
  using Participant::Participant;
};

HEADROOM_EXPORT const HeadroomDdsApi* headroom_dds_plugin() {
  using headroom::plugin::guarded;
  static const HeadroomDdsApi table = {
      HEADROOM_DDS_ABI,
      [](uint32_t domain, const char* user_data, int32_t loopback_only,
         HeadroomParticipant** participant, HeadroomGuid* guid, HeadroomError* error) {
        return guarded(error, [&] {
          *participant = new HeadroomParticipant(domain, user_data, loopback_only != 0);
          *guid = (*participant)->guid();
        });
      },
      [](HeadroomParticipant* participant) { delete participant; },
      [](HeadroomParticipant* participant, const HeadroomEndpointRequest* request,
         HeadroomEndpoint** endpoint, HeadroomGuid* guid, HeadroomError* error) {
        return guarded(error, [&] {
          *endpoint = &participant->open(*request);
          *guid = (*endpoint)->guid();
        });
      },
      [](HeadroomEndpoint* writer, const char* bytes, size_t size, const HeadroomSampleId* related,
         HeadroomSampleId* written, HeadroomError* error) {
        return guarded(error, [&] { *written = writer->write({bytes, size}, related); });
      },
      [](HeadroomEndpoint* reader, int32_t timeout_ms, HeadroomSample* sample,
         HeadroomError* error) {
        return guarded(error, [&] { *sample = reader->take(timeout_ms); });
      },
      [](HeadroomEndpoint* endpoint, const HeadroomGuid* peer) {
        return static_cast<int32_t>(endpoint->is_matched(peer));
      },
      [](HeadroomEndpoint* endpoint) { return endpoint->count_incompatible(); },
      [](HeadroomEndpoint* writer, int32_t timeout_ms) { writer->flush(timeout_ms); }};
  return &table;
}
