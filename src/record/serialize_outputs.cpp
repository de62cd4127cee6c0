#include "record/record.h"
#include "record/serialize.h"

namespace headroom {

HEADROOM_JSON_FIELDS(Picture, name, caption, jpeg_base64)
HEADROOM_JSON_FIELDS(Outputs, task, count, preprocessing, objects_per_image, unscored_reason, files,
                     pictures)
HEADROOM_JSON_FIELDS(LanguageModel, architecture, quantization, file_count, layer_count,
                     expert_count, active_expert_count, active_parameter_count, weight_bytes,
                     active_bytes, context_tokens, kv_cache_bytes, needed_bytes, available_bytes,
                     fits, memory, largest_context_tokens, trained_context_tokens,
                     sliding_window_tokens, kv_cache_type, gpu_layers, bandwidth_gb_per_s,
                     bandwidth_source, prompt, completion)
HEADROOM_JSON_FIELDS(SuiteRow, group, name, status, reason, resumed, result, setup, weights,
                     licence_restriction, parameter_count, p50_ms, p50_noise, p99_ms, samples_per_s,
                     peak_rss_mb, peak_gpu_mb, energy_j, stage_ms, llm, quality, picture, target,
                     mode, baseline_p50_ms, baseline_ratio, baseline_quality)

}  // namespace headroom
