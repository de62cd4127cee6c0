#include "record/serialize.h"

#include "record/record.h"

namespace headroom {

HEADROOM_JSON_FIELDS(GpuInfo, name, compute_capability, sm_count, memory_mb, integrated,
                     cuda_version, driver_version, power_limit_w)
HEADROOM_JSON_FIELDS(Context, headroom_version, started_at, command, target, os, kernel,
                     architecture, board, l4t_version, cpu, cpu_count, cpu_governor, memory_mb,
                     power_mode, gpu)
HEADROOM_JSON_FIELDS(PowerMode, id, name, is_default, gpu_clock_mhz, sm_count, peak_tops,
                     memory_clock_mhz, bandwidth_gb_per_s, cpu_cores)
HEADROOM_JSON_FIELDS(PlatformInfo, name, display_name, compute_capability, mode, sm_count,
                     gpu_clock_mhz, tensor_clock_mhz, peak_tops, memory_gb, bandwidth_gb_per_s,
                     advertised_tops, advertised_counts, modes, target_host, compilation_flags,
                     sources, cache_mb, memory_clock_mhz)
HEADROOM_JSON_FIELDS(CacheEntry, kind, name, content, size_mb, last_used_at, in_use)
HEADROOM_JSON_FIELDS(CacheListing, folder, limit_mb, size_mb, entries, removed)
HEADROOM_JSON_FIELDS(TensorInfo, name, type, shape)
HEADROOM_JSON_FIELDS(ModelInfo, source, format, size_bytes, sha256, external_data_sha256,
                     parameter_count, weight_type, node_count, input_source, inputs, outputs,
                     random_weights, stand_in, licence, licence_restriction, graphs,
                     work_depends_on)
HEADROOM_JSON_FIELDS(RuntimeInfo, name, version, device, precision, tf32, threads, cuda_graph,
                     cuda_graph_failure, copies_inside, cpu_fallback_count, cpu_fallback_nodes,
                     inner_copy_count, settings, timed_in_python, caveat, reason, files_read)
HEADROOM_JSON_FIELDS(Startup, context_ms, load_ms, first_run_ms, capture_ms, warm_up_ms,
                     warm_up_count, warm_up_settled)
HEADROOM_JSON_FIELDS(Histogram, edges_ms, counts, above)
HEADROOM_JSON_FIELDS(Timing, scope, batch, streams, rate_hz, count, p50_ms, p50_ci_ms, p90_ms,
                     p90_ci_ms, p99_ms, p99_ci_ms, min_ms, mean_ms, max_ms, duration_s,
                     inferences_per_s, samples_per_s, deadline_misses, stop_reason,
                     percentile_sample_count, histogram, enqueue_ms, coefficient_of_variation)
HEADROOM_JSON_FIELDS(Stage, name, count, mean_ms, p50_ms, p90_ms, max_ms)
HEADROOM_JSON_FIELDS(Memory, peak_rss_mb, peak_gpu_mb, peak_system_rise_mb)
HEADROOM_JSON_FIELDS(Energy, source, mean_power_w, per_inference_j, unknown_reason)
HEADROOM_JSON_FIELDS(TelemetrySample, at_s, rss_mb, system_memory_mb, process_cpu_percent,
                     system_cpu_percent, cpu_clock_mhz, gpu_load_percent, gpu_clock_mhz,
                     memory_clock_mhz, gpu_memory_mb, temperature_c, power_w, energy_j,
                     swapped_pages, gpu_process_count, power_mode, throttle_reasons)
HEADROOM_JSON_FIELDS(TelemetrySummary, process_cpu_percent, system_cpu_percent, cpu_clock_mhz,
                     gpu_load_percent, gpu_clock_mhz, memory_clock_mhz, max_temperature_c,
                     swapped_pages, other_gpu_processes, power_modes, throttle_reasons)
HEADROOM_JSON_FIELDS(Phase, name, start_s, end_s)
HEADROOM_JSON_FIELDS(LatencySamples, at_s, latency_ms)
HEADROOM_JSON_FIELDS(Run, batch, cuda_graph, startup, timing, memory, energy, telemetry, phases,
                     samples, timeline, label, kernels, copies, api_calls, layers)
HEADROOM_JSON_FIELDS(SweepPoint, timing, memory, energy)
HEADROOM_JSON_FIELDS(OutputCheck, non_finite, constant)
HEADROOM_JSON_FIELDS(Finding, id, severity, message, evidence, advice, time_share)
HEADROOM_JSON_FIELDS(RequirementResult, expression, value, met)
HEADROOM_JSON_FIELDS(Record, format_version, kind, name, partial, error, verdict, ratio, ratio_ci,
                     timing, startup, stages, memory, energy, telemetry, findings, requirements,
                     runtime, model, output_check, platform, platforms, ceiling, probe,
                     device_state, cache, context, scenario, quality, sweep, program, work,
                     roofline, estimates, profile, kernels, copies, api_calls, layers,
                     shape_changes, imported, request, gemms, llm, tegrastats, comparisons, sides,
                     original, optimization, fidelity, search, language_model, outputs, suite, flow,
                     nodes, runs)

namespace {

constexpr size_t max_record_bytes = 256 * mebibyte;

// Indents the sections that people read, and keeps each long series on one line.
void print(const Json& value, size_t depth, std::string& text) {
  const bool is_series = value.is_array() && (value.empty() || !value[0].is_object());
  if (!value.is_structured() || value.empty() || is_series || depth >= 4) {
    text += dump_json(value);
    return;
  }
  const char* separator = value.is_object() ? "{\n" : "[\n";
  for (const auto& item : value.items()) {
    text += std::exchange(separator, ",\n") + std::string(2 * depth + 2, ' ');
    if (value.is_object()) text += dump_json(item.key()) + ": ";
    print(item.value(), depth + 1, text);
  }
  text += '\n' + std::string(2 * depth, ' ') + (value.is_object() ? '}' : ']');
}

// Readers index these side by side.
bool series_agree(const Record& record) {
  const auto histogram_fits = [](const std::optional<Timing>& timing) {
    return !timing || !timing->histogram ||
           timing->histogram->edges_ms.size() == timing->histogram->counts.size() + 1;
  };
  const auto& load = record.probe ? record.probe->sustained : std::nullopt;
  if (load && load->at_s.size() != load->tops.size()) return false;
  return histogram_fits(record.timing) && std::ranges::all_of(record.runs, [&](const Run& run) {
           return run.samples.at_s.size() == run.samples.latency_ms.size() &&
                  histogram_fits(run.timing);
         });
}

}  // namespace

std::string record_text(const Record& record) {
  std::string text;
  print(record, 0, text);
  return text + '\n';
}

Record read_record(const Json& json, const std::string& origin) {
  if (!json.contains("format_version") || !json["format_version"].is_number_integer()) {
    throw InputError("{} is not a Headroom result: it has no format_version", origin);
  }
  if (const int64_t version = json["format_version"]; version > record_format_version) {
    throw InputError("{} has format version {}, and this Headroom reads up to {}: upgrade Headroom",
                     origin, version, record_format_version);
  }
  try {
    Record record = json;
    if (!series_agree(record)) throw InputError("{} has series of unequal length", origin);
    return record;
  } catch (const Json::exception& error) {
    throw InputError("{} is a damaged result: {}", origin, error.what());
  }
}

Record load_record(const fs::path& path) {
  return read_record(parse_json(read_file(path, max_record_bytes), path.string()), path.string());
}

}  // namespace headroom
