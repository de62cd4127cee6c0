#include "record/record.h"
#include "record/serialize.h"

namespace headroom {

HEADROOM_JSON_FIELDS(Durations, count, mean_ms, p50_ms, p90_ms, p99_ms, max_ms)
HEADROOM_JSON_FIELDS(NodeStage, name, count, mean_ms, p50_ms, p90_ms, p99_ms, max_ms)
HEADROOM_JSON_FIELDS(NodeModel, preset, source, sha256, weights, licence_restriction, runtime,
                     device, precision, input_shape, cuda_graph, cuda_graph_failure,
                     cpu_fallback_count, preprocessing, preprocessing_reason, priority,
                     gpu_share_percent, optimization, fidelity)
HEADROOM_JSON_FIELDS(FlowNode, name, type, role, inputs, frames, dropped, malformed, restarts,
                     non_finite, longest_silence_s, lost, frames_per_s, busy_share,
                     objects_per_frame, queue_wait, work, latency, stages, model, files)
HEADROOM_JSON_FIELDS(FlowEvent, at_s, node, message)
HEADROOM_JSON_FIELDS(TrialModel, name, alone_p50_ms, together_p50_ms)
HEADROOM_JSON_FIELDS(IsolationTrial, name, failure, frames_per_s, rate_hz, latency, dropped,
                     peak_rss_mb, peak_gpu_mb, models)
HEADROOM_JSON_FIELDS(Flow, isolation, duration_s, stop_reason, live, recommended,
                     recommendation_reason, trials, events)

}  // namespace headroom
