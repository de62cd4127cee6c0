/* The table that the DDS plug-in returns from `headroom_dds_plugin`. It carries serialized samples,
 * and knows nothing of ROS. */
#ifndef HEADROOM_DDS_PLUGIN_H
#define HEADROOM_DDS_PLUGIN_H

#include "headroom/plugin.h"

enum { HEADROOM_DDS_ABI = 1 };

typedef struct HeadroomParticipant HeadroomParticipant;
typedef struct HeadroomEndpoint HeadroomEndpoint;

/* All zeros for none. */
typedef struct HeadroomGuid {
  uint8_t bytes[16];
} HeadroomGuid;

typedef struct HeadroomSampleId {
  HeadroomGuid writer;
  int64_t sequence;
} HeadroomSampleId;

typedef struct HeadroomEndpointRequest {
  const char* topic;
  const char* type;
  int32_t writes;
  int32_t is_reliable;
  int32_t is_transient_local;
  int32_t depth;
} HeadroomEndpointRequest;

typedef struct HeadroomSample {
  const char* bytes; /* Until the next take. Null if none came. */
  size_t size;
  HeadroomSampleId id;
  HeadroomSampleId related;
} HeadroomSample;

/* Any thread may write, and one at a time takes from a reader. */
typedef struct HeadroomDdsApi {
  uint32_t abi_version;

  int (*join)(uint32_t domain, const char* user_data, int32_t loopback_only,
              HeadroomParticipant** participant, HeadroomGuid* guid, HeadroomError* error);
  /* Ends its endpoints too. */
  void (*leave)(HeadroomParticipant* participant);

  int (*open_endpoint)(HeadroomParticipant* participant, const HeadroomEndpointRequest* request,
                       HeadroomEndpoint** endpoint, HeadroomGuid* guid, HeadroomError* error);
  /* Bytes start with CDR's encapsulation header. `related` may be null. */
  int (*write)(HeadroomEndpoint* writer, const char* bytes, size_t size,
               const HeadroomSampleId* related, HeadroomSampleId* written, HeadroomError* error);
  int (*take)(HeadroomEndpoint* reader, int32_t timeout_ms, HeadroomSample* sample,
              HeadroomError* error);
  /* Whether it is matched with this peer, or with null, with any. */
  int32_t (*is_matched)(HeadroomEndpoint* endpoint, const HeadroomGuid* peer);
  /* How many peers it has passed over for their QoS. */
  int32_t (*count_incompatible)(HeadroomEndpoint* endpoint);
  /* Waits until its reliable readers have all that was written, or the time is over. */
  void (*flush)(HeadroomEndpoint* writer, int32_t timeout_ms);
} HeadroomDdsApi;

#endif
