// Lists the JSON keys of each section, in the order in which a Record shows them.
#include "record/record.h"
#include "record/serialize.h"

namespace headroom {

HEADROOM_JSON_FIELDS(WorkRate, unit, sample_count, amount, duration_s, energy_per_unit_j,
                     first_part, first_part_p50_ms, first_part_p90_ms, first_part_mean_ms)
HEADROOM_JSON_FIELDS(Speech, rtfx, rtf, audio_s, work_s, clip_count, energy_per_audio_s_j,
                     first_audio_ms, first_audio_p90_ms)
HEADROOM_JSON_FIELDS(PipelineTiming, batch, count, p50_ms, p50_ci_ms, p90_ms, p99_ms, mean_ms,
                     max_ms, samples_per_s, overlapped, preprocessing, postprocessing, cpu_reason,
                     work)
HEADROOM_JSON_FIELDS(Activity, name, calls, total_ms, min_ms, median_ms, max_ms)
HEADROOM_JSON_FIELDS(Layer, name, type, device, precision, kernel, mean_ms, median_ms)
HEADROOM_JSON_FIELDS(IdleGap, after, before, count, total_ms)
HEADROOM_JSON_FIELDS(Profile, inferences, gpu_span_ms, gpu_busy_ms, gpu_idle_ms, gaps, layer_clock,
                     page_fault_ms, missing)
HEADROOM_JSON_FIELDS(ShapeChanges, count, first_seen_ms, repeated_ms)
HEADROOM_JSON_FIELDS(Program, arguments, exit_code, wall_s, user_s, system_s, media_s,
                     real_time_factor)

HEADROOM_JSON_FIELDS(LogFile, file, formats)
HEADROOM_JSON_FIELDS(UnreadRow, file, line, reason, text)
HEADROOM_JSON_FIELDS(LogMessage, id, text, count, run)
HEADROOM_JSON_FIELDS(StreamRate, count, min_fps, median_fps, max_fps)
HEADROOM_JSON_FIELDS(Server, url, protocol, software, model, is_local, startup_s, memory_mb, slots,
                     context_tokens, weight_bytes, gpu_share, highest_rate_per_s)
HEADROOM_JSON_FIELDS(ServingLoad, clients, rate_per_s, requests, failed, refused, cut_off,
                     ended_early, errors, duration_s, requests_per_s, goodput_per_s, prompt_tokens,
                     cached_tokens, output_tokens, reasoning_tokens, output_tokens_per_s,
                     ttft_mean_ms, ttft_p50_ms, ttft_p90_ms, ttft_p99_ms, answer_p50_ms,
                     tpot_mean_ms, tpot_p50_ms, tpot_p90_ms, tpot_p99_ms, gap_p50_ms, gap_p99_ms,
                     latency_p50_ms, latency_p90_ms, latency_p99_ms, most_streaming,
                     client_busy_share, meets_limits, power_w, energy_per_token_j, bandwidth_share,
                     preemptions)
HEADROOM_JSON_FIELDS(Import, files, unread_count, unread_rows, run_count, shown_run, messages,
                     streams)
HEADROOM_JSON_FIELDS(ProfiledGemm, name, shape, precision, sparse, tensor_cores, time_ms, tops,
                     gb_per_s, disposition)
HEADROOM_JSON_FIELDS(LlmResult, model, test, backend, gpu_layers, settings, size_bytes,
                     parameter_count, prompt_tokens, generated_tokens, tokens_per_s,
                     deviation_per_s, context_depth, layer_count, sequences, encoder_ms,
                     picture_tokens, first_token_ms, between_tokens_p50_ms, between_tokens_p99_ms,
                     energy_per_token_j, bytes_per_token, bandwidth_share)
HEADROOM_JSON_FIELDS(Request, command, precisions, sparsity, dla_core, idle_ms,
                     sparse_eligible_layers, sparse_picked_layers)
HEADROOM_JSON_FIELDS(Rail, name, mean_w, max_w)
HEADROOM_JSON_FIELDS(Tegrastats, sample_count, board_count, has_timestamps, ram_first_mib,
                     ram_max_mib, ram_total_mib, max_gpu_load_percent, busiest_core_percent,
                     memory_load_percent, busy_count, slow_busy_count, max_gpu_clock_mhz, rails,
                     throttled_count, throttled_gpu_clock_mhz, throttled_power_w)

HEADROOM_JSON_FIELDS(ModelWork, batch, multiply_adds, operations, bytes, weight_bytes, node_count,
                     counted_share, uncounted_types, operator_types, opset)
HEADROOM_JSON_FIELDS(RooflineLayer, name, type, operations, bytes, roof_ms, limit, measured_ms)
HEADROOM_JSON_FIELDS(Roofline, device, mode, precision, ceiling, tops, bandwidth_gb_per_s,
                     compute_ms, memory_ms, least_ms, limit, expected_ms, likely_ms,
                     expected_parts_ms, doubts, refined_by, models_ms, decode_tokens_per_s,
                     prefill_tokens_per_s, first_token_ms, meets, measured_ms, headroom,
                     needed_memory_mb, available_memory_mb, fits, note, layers)
HEADROOM_JSON_FIELDS(PublishedFigure, model, input, precision, latency_ms, conditions, source)
HEADROOM_JSON_FIELDS(Cause, name, ms, fix)
HEADROOM_JSON_FIELDS(Prediction, measured_ms, expected_ms, likely_ms, verdict, best_ms, causes,
                     published)

HEADROOM_JSON_FIELDS(Difference, name, a, b)
HEADROOM_JSON_FIELDS(Change, name, b_name, a_ms, b_ms, a_calls, b_calls, replaced)
HEADROOM_JSON_FIELDS(LayerDifference, name, type, relative_error, max_error, non_finite_count)
HEADROOM_JSON_FIELDS(Divergence, samples, layers, output_error, first_layer, is_in_fusion,
                     unknown_reason)
HEADROOM_JSON_FIELDS(Comparison, name, verdict, basis, reason, in_doubt, a_ms, b_ms, ratio,
                     ratio_ci, pipeline_ratio, margin, a_runs, b_runs, differences, per_inference,
                     totals, stages, layers, kernels, api_calls, startup, tests, divergence)

HEADROOM_JSON_FIELDS(Rung, name, tops, detail, reason, clock_mhz)
HEADROOM_JSON_FIELDS(Ladder, name, rungs, asides)
HEADROOM_JSON_FIELDS(GemmResult, name, shape, layout, output_type, time_ms, tops, gb_per_s,
                     fits_in_cache, default_tops, algorithm, algorithms_tried, kernels)
HEADROOM_JSON_FIELDS(Bandwidth, working_set_mb, read_gb_per_s, write_gb_per_s, copy_gb_per_s)
HEADROOM_JSON_FIELDS(Transfer, name, gb_per_s)
HEADROOM_JSON_FIELDS(CallLatency, name, size_mb, live_handles, count, p50_us, p90_us, p99_us,
                     max_us)
HEADROOM_JSON_FIELDS(PoolSaving, size_mb, fresh_us, reused_us)
HEADROOM_JSON_FIELDS(AddressSpace, largest_gb, total_gb, exhausted, refusal, free_memory_gb,
                     memory_used_mb)
HEADROOM_JSON_FIELDS(CpuRates, threads, gflops, read_gb_per_s, copy_gb_per_s, core_share)
HEADROOM_JSON_FIELDS(CoreClock, cpu, measured_mhz, reported_mhz)
HEADROOM_JSON_FIELDS(CpuProbe, instructions, clocks, one_core, all_cores)
HEADROOM_JSON_FIELDS(Sustained, load, at_s, tops)
HEADROOM_JSON_FIELDS(Skipped, name, reason, wrong_result)
HEADROOM_JSON_FIELDS(Probe, device, gpu_clock_mhz, cache_mb, compute, best_gemms, user_gemms,
                     bandwidth, transfers, calls, virtual_memory, baselines, pool, address_space,
                     cpu, sustained, skipped, other_gpu_load_percent, other_gpu_processes,
                     other_cpu_percent)
HEADROOM_JSON_FIELDS(Ceiling, probed_at, tops, bandwidth_gb_per_s, cache_mb)

HEADROOM_JSON_FIELDS(Software, name, version, cuda)
HEADROOM_JSON_FIELDS(SoftwareProblem, piece, problem, fix, needed_for, is_optional)
HEADROOM_JSON_FIELDS(ModeLimits, id, name, gpu_clock_mhz, sm_count, cpu_cores, cpu_clock_mhz,
                     memory_clock_mhz)
HEADROOM_JSON_FIELDS(ClockState, name, current_mhz, min_mhz, max_mhz, highest_step_mhz, mode_mhz,
                     hardware_mhz)
HEADROOM_JSON_FIELDS(DeviceState, is_jetson, module, jetpack, driver_cuda, driver_version,
                     has_cuda_compat, software, plugins, software_problems, mode, fastest_mode,
                     foreign_mode_file, clocks, clocks_pinned, cores_present, cores_online,
                     hottest_zone, temperature_c, thermal_limiters, over_current_events,
                     input_volts, memory_available_mb, largest_free_block_mb, cma_total_mb,
                     cma_free_mb, gpu_memory_used_mb, gpu_process_count, gpu_processes, mps_running,
                     unreadable, configured_modes)

HEADROOM_JSON_FIELDS(Picture, name, caption, jpeg_base64)
HEADROOM_JSON_FIELDS(Sound, name, caption, flac_base64)
HEADROOM_JSON_FIELDS(OutputText, name, text)
HEADROOM_JSON_FIELDS(Outputs, task, count, preprocessing, objects_per_image, unscored_reason, files,
                     pictures, sounds, texts, cut_count, first_cut)
HEADROOM_JSON_FIELDS(LanguageModel, architecture, quantization, file_count, layer_count,
                     expert_count, active_expert_count, active_parameter_count, weight_bytes,
                     active_bytes, context_tokens, kv_cache_bytes, needed_bytes, available_bytes,
                     fits, memory, largest_context_tokens, trained_context_tokens,
                     sliding_window_tokens, kv_cache_type, gpu_layers, bandwidth_gb_per_s,
                     bandwidth_source, request_ms, prompt, completion)
HEADROOM_JSON_FIELDS(SuiteRow, group, name, status, reason, resumed, result, setup, weights,
                     licence_restriction, parameter_count, p50_ms, p50_noise, p99_ms, samples_per_s,
                     pipeline, peak_rss_mb, peak_gpu_mb, energy_j, stage_ms, llm, quality, cosine,
                     picture, reference, target, mode, baseline_p50_ms, baseline_ratio,
                     baseline_quality)

HEADROOM_JSON_FIELDS(PairedAnswers, answer_count, agreeing_count, agreement, top1_change,
                     top1_change_ci, error_change, error_change_ci)
HEADROOM_JSON_FIELDS(LayerError, name, type, snr_db, output_snr_db)
HEADROOM_JSON_FIELDS(OptimizationStep, name, graph, input_format, format, path, size_bytes, sha256,
                     tools, precision, target, duration_s, cached, calibration, calibration_count,
                     notes, unhonoured, files_read, worst_layers, fidelity)
HEADROOM_JSON_FIELDS(QualityBudget, max_drop, verdict, baseline, candidate, speedup, drop, drop_ci,
                     drop_of, calibration_count, search_count, final_count, needed_count)
HEADROOM_JSON_FIELDS(Search, objective, maximize, limits, exhaustive, elapsed_s, out_of_time,
                     resumed_count, winner, candidates, quality_budget)

HEADROOM_JSON_FIELDS(Durations, count, mean_ms, p50_ms, p90_ms, p99_ms, max_ms)
HEADROOM_JSON_FIELDS(NodeStage, name, count, mean_ms, p50_ms, p90_ms, p99_ms, max_ms)
HEADROOM_JSON_FIELDS(NodeModel, preset, source, sha256, weights, licence_restriction, runtime,
                     device, precision, input_shape, cuda_graph, cuda_graph_failure,
                     cpu_fallback_count, preprocessing, preprocessing_reason, priority,
                     gpu_share_percent, optimization, fidelity)
HEADROOM_JSON_FIELDS(FlowNode, name, type, role, inputs, frames, dropped, malformed, restarts,
                     non_finite, longest_silence_s, lost, frames_per_s, busy_share,
                     objects_per_frame, frames_per_batch, decoder, queue_wait, work, latency,
                     stages, model, files)
HEADROOM_JSON_FIELDS(FlowEvent, at_s, node, message)
HEADROOM_JSON_FIELDS(TrialModel, name, alone_p50_ms, together_p50_ms)
HEADROOM_JSON_FIELDS(IsolationTrial, name, failure, frames_per_s, rate_hz, latency, dropped,
                     peak_rss_mb, peak_gpu_mb, models)
HEADROOM_JSON_FIELDS(Flow, isolation, duration_s, stop_reason, live, recommended,
                     recommendation_reason, trials, events, pictures)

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
HEADROOM_JSON_FIELDS(Timing, scope, batch, axes, streams, rate_hz, count, p50_ms, p50_ci_ms, p90_ms,
                     p90_ci_ms, p99_ms, p99_ci_ms, min_ms, mean_ms, max_ms, duration_s,
                     inferences_per_s, samples_per_s, deadline_misses, stop_reason,
                     percentile_sample_count, histogram, enqueue_ms, coefficient_of_variation)
HEADROOM_JSON_FIELDS(Stage, name, count, mean_ms, p50_ms, p90_ms, max_ms, per_batch_ms)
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
HEADROOM_JSON_FIELDS(Run, batch, cuda_graph, startup, timing, pipeline, memory, energy, telemetry,
                     phases, samples, timeline, label, kernels, copies, api_calls, layers)
HEADROOM_JSON_FIELDS(SweepPoint, timing, pipeline, memory, energy)
HEADROOM_JSON_FIELDS(OutputCheck, non_finite, constant)
HEADROOM_JSON_FIELDS(Finding, id, severity, message, evidence, advice, time_share)
HEADROOM_JSON_FIELDS(RequirementResult, expression, value, met)

namespace {

void write_speech(Json& json, const Record& record) {
  json["speech"] = fields::encode(speech_of(record.pipeline));
}

void read_nothing(const Json& /*json*/, Record& /*record*/) {}

}  // namespace

HEADROOM_JSON_FIELDS_THEN(write_speech, read_nothing, Record, format_version, kind, name, partial,
                          error, verdict, ratio, ratio_ci, timing, pipeline, startup, stages,
                          memory, energy, telemetry, findings, requirements, runtime, model,
                          output_check, platform, platforms, ceiling, probe, device_state, cache,
                          context, scenario, quality, sweep, program, work, roofline, estimates,
                          prediction, server, serving, profile, kernels, copies, api_calls, layers,
                          shape_changes, imported, request, gemms, llm, tegrastats, comparisons,
                          sides, original, optimization, fidelity, search, language_model, outputs,
                          suite, flow, nodes, runs)

}  // namespace headroom
