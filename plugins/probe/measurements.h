// plugin.cpp describes the requests and replies.
#pragma once

#include "probe/gpu.h"

namespace headroom::plugin {

Json measure_idle_clock(Gpu& gpu);
Json compile_loops(Gpu& gpu, const Json& request);
Json measure_loops(Gpu& gpu, const Json& request);
Json measure_gemm(Gpu& gpu, const Json& request);
Json measure_bandwidth(Gpu& gpu, const Json& request);
Json measure_transfers(Gpu& gpu, const Json& request);
Json measure_calls(Gpu& gpu);
Json measure_virtual_memory(Gpu& gpu, const Json& request);
Json measure_address_space(Gpu& gpu);

// Adds the host's time for one call to the list under `name`.
template <typename Call>
void record_us(Json& latencies, const char* name, const Call& call) {
  const double microseconds = host_us(call);
  latencies[name].push_back(microseconds);
}

// Calls `round` until it has done so `most` times, or for `seconds` but at least six times.
inline void repeat(int most, double seconds, const Work& round) {
  double spent_us = 0;
  for (int done = 0; done < most && (done < 6 || spent_us < 1e6 * seconds); ++done)
    spent_us += host_us(round);
}

}  // namespace headroom::plugin
