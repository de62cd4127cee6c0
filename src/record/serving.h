// The sections of a Record that say how a server of language models did under each load.
#pragma once

#include "record/values.h"

namespace headroom {

struct Server {
  std::string url;
  // This is "openai" or "ollama".
  std::string protocol;
  Text software;
  Text model;
  // It ran on the measured machine, so the telemetry is its own.
  bool is_local = false;
  // These two are known where Headroom started it.
  Number startup_s;
  Number memory_mb;
  // The rest is what the server tells of itself. It takes `slots` requests at a time.
  Count slots;
  Count context_tokens;
  Number weight_bytes;
  // This share of the model's bytes or layers is on the GPU.
  Number gpu_share;
  // A search found this to be the highest rate that meets the limits.
  Number highest_rate_per_s;
};

// A quantile is unknown where so many requests failed that it falls among them.
struct ServingLoad {
  // A load has either so many clients, each of which waits for its answer, or a rate of arrivals.
  Count clients;
  Number rate_per_s;
  Count requests;
  // These gave no whole answer. The server turned `refused` of them away, and broke off `cut_off`.
  Count failed;
  Count refused;
  Count cut_off;
  // These answers are whole, but shorter than was asked.
  Count ended_early;
  Texts errors;
  Number duration_s;
  Number requests_per_s;
  // This counts only the requests that met the limits on their times.
  Number goodput_per_s;
  // These are means over the whole answers. The reasoning is a part of the output.
  Number prompt_tokens;
  Number cached_tokens;
  Number output_tokens;
  Number reasoning_tokens;
  // This is the sum over all clients, with the time of their prompts in it.
  Number output_tokens_per_s;
  // This is the time from when a request was due to its first token.
  Number ttft_mean_ms;
  Number ttft_p50_ms;
  Number ttft_p90_ms;
  Number ttft_p99_ms;
  // This is the time to the first token after the reasoning.
  Number answer_p50_ms;
  // This is a request's mean time for each token after its first.
  Number tpot_mean_ms;
  Number tpot_p50_ms;
  Number tpot_p90_ms;
  Number tpot_p99_ms;
  // These pool the gaps between the chunks of all answers.
  Number gap_p50_ms;
  Number gap_p99_ms;
  Number latency_p50_ms;
  Number latency_p90_ms;
  Number latency_p99_ms;
  // At most this many answers were streaming at one time.
  Count most_streaming;
  // The client itself was busy for this share of the time.
  Number client_busy_share;
  std::optional<bool> meets_limits;
  Number power_w;
  Number energy_per_token_j;
  Number bandwidth_share;
  // The server paused or restarted this many requests for want of cache.
  Count preemptions;
};

}  // namespace headroom
