// Sends a server the requests of one load, and sums up how they went.
#pragma once

#include "base/progress.h"
#include "measure/serving/chat.h"
#include "record/serving.h"

namespace headroom {

struct LoadPlan {
  std::string url;
  std::string api_key;
  double stall_timeout_s = 0;
  std::vector<std::string> bodies;
  int64_t output_tokens = 0;
  // With a rate, the requests arrive as a Poisson process, and none waits for another.
  int64_t clients = 1;
  Number rate_per_s = {};
  std::string label = {};
};

struct LoadResult {
  // These are in the order in which they were due. After Ctrl-C, those that had not ended are
  // missing.
  std::vector<Answer> answers;
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  double client_cpu_s = 0;
};

LoadResult apply_load(const LoadPlan& plan, Progress& progress);

// A request counts towards the goodput if each of its times is within these, where they are set.
struct RequestLimits {
  Number ttft_ms;
  Number tpot_ms;
  Number latency_ms;
};

ServingLoad summarize_load(const LoadPlan& plan, const LoadResult& result,
                           const RequestLimits& limits);

// Tells whether the answers came as fast as the requests did, so that no queue was growing.
bool kept_up(const LoadResult& result);

}  // namespace headroom
