#include "record/record.h"
#include "record/serialize.h"

namespace headroom {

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
                     foreign_mode_file, clocks, cores_present, cores_online, hottest_zone,
                     temperature_c, thermal_limiters, over_current_events, input_volts,
                     memory_available_mb, gpu_memory_used_mb, gpu_process_count, gpu_processes,
                     mps_running, unreadable, configured_modes)

}  // namespace headroom
