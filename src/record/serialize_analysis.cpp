#include "record/record.h"
#include "record/serialize.h"

namespace headroom {

HEADROOM_JSON_FIELDS(Activity, name, calls, total_ms, min_ms, median_ms, max_ms)
HEADROOM_JSON_FIELDS(Layer, name, type, device, precision, kernel, mean_ms)
HEADROOM_JSON_FIELDS(IdleGap, after, before, count, total_ms)
HEADROOM_JSON_FIELDS(Profile, inferences, gpu_span_ms, gpu_busy_ms, gpu_idle_ms, gaps, layer_clock,
                     missing)
HEADROOM_JSON_FIELDS(ShapeChanges, count, first_seen_ms, repeated_ms)
HEADROOM_JSON_FIELDS(Program, arguments, exit_code, wall_s, user_s, system_s, media_s,
                     real_time_factor)

HEADROOM_JSON_FIELDS(LogFile, file, formats)
HEADROOM_JSON_FIELDS(UnreadRow, file, line, reason, text)
HEADROOM_JSON_FIELDS(LogMessage, id, text, count, run)
HEADROOM_JSON_FIELDS(Import, files, unread_count, unread_rows, run_count, shown_run, messages)
HEADROOM_JSON_FIELDS(ProfiledGemm, name, shape, precision, sparse, tensor_cores, time_ms, tops,
                     gb_per_s, disposition)
HEADROOM_JSON_FIELDS(LlmResult, model, test, backend, gpu_layers, settings, size_bytes,
                     parameter_count, prompt_tokens, generated_tokens, tokens_per_s,
                     deviation_per_s, context_depth, first_token_ms, between_tokens_p50_ms,
                     between_tokens_p99_ms, energy_per_token_j, bytes_per_token, bandwidth_share)
HEADROOM_JSON_FIELDS(Request, command, precisions, sparsity, dla_core, idle_ms,
                     sparse_eligible_layers, sparse_picked_layers)
HEADROOM_JSON_FIELDS(Rail, name, mean_w, max_w)
HEADROOM_JSON_FIELDS(Tegrastats, sample_count, board_count, has_timestamps, ram_first_mib,
                     ram_max_mib, ram_total_mib, max_gpu_load_percent, busiest_core_percent,
                     memory_load_percent, busy_count, slow_busy_count, max_gpu_clock_mhz, rails,
                     throttled_count, throttled_gpu_clock_mhz, throttled_power_w)

HEADROOM_JSON_FIELDS(ModelWork, batch, multiply_adds, operations, bytes, weight_bytes, node_count,
                     counted_share, uncounted_types)
HEADROOM_JSON_FIELDS(RooflineLayer, name, type, operations, bytes, roof_ms, limit, measured_ms)
HEADROOM_JSON_FIELDS(Roofline, device, mode, precision, ceiling, tops, bandwidth_gb_per_s,
                     compute_ms, memory_ms, least_ms, limit, likely_ms, measured_ms, headroom,
                     needed_memory_mb, available_memory_mb, fits, note, layers)

HEADROOM_JSON_FIELDS(Difference, name, a, b)
HEADROOM_JSON_FIELDS(Change, name, b_name, a_ms, b_ms, a_calls, b_calls, replaced)
HEADROOM_JSON_FIELDS(Comparison, name, verdict, basis, reason, in_doubt, a_ms, b_ms, ratio,
                     ratio_ci, margin, a_runs, b_runs, differences, per_inference, totals, stages,
                     layers, kernels, api_calls, startup, tests)

}  // namespace headroom
