#pragma once

#include "hardware/probe/probe_client.h"

namespace headroom {

// `peak_gb_per_s` is the memory's, if it is known.
void probe_bandwidth(ProbeClient& client, Number peak_gb_per_s, Probe& probe);
// Keeps earlier figures where they are better.
void probe_transfers(ProbeClient& client, Probe& probe);
void probe_calls(ProbeClient& client, Probe& probe);

}  // namespace headroom
