// Whether the GPU waits for the host: for launches, copies, preprocessing or the start.
#include "analysis/explain/activity_kinds.h"
#include "analysis/explain/rules.h"
#include "record/activities.h"

namespace headroom {
namespace {

double stage_ms(const Record& record, std::initializer_list<std::string_view> names) {
  double total = 0;
  for (const Stage& stage : record.stages) {
    if (contains(names, stage.name)) total += typical_ms(stage).value_or(0);
  }
  return total;
}

// The main graph's, which is an encoder if other graphs go on from it.
double main_graph_ms(const Record& record) { return stage_ms(record, {"compute", "encoder"}); }

// Returns a batch's time in the stages that `picks` names, some of which may run many times for it.
template <typename Picks>
double batch_ms(const Record& record, const Picks& picks) {
  return sum_of<double>(record.stages, [&](const Stage& stage) {
    return picks(stage.name) ? stage.per_batch_ms.value_or(typical_ms(stage).value_or(0)) : 0;
  });
}

std::string graph_advice(const Record& record) {
  if (record.kind == "import" && !record.runtime->cuda_graph_failure)
    return "Add --useCudaGraph, and capture a graph in your program too. A larger batch also "
           "helps.";
  if (record.runtime->cuda_graph_failure)
    return "Make the model fit a CUDA graph (see graph-capture-failed), or use a larger batch.";
  if (record.runtime->timed_in_python)
    return "A runtime in Python replays no CUDA graph: convert the model, as with ONNXCompiler, or "
           "use a larger batch.";
  const Json::json_pointer asked("/runtime/parameters/cuda_graph");
  if (record.scenario.contains(asked) && record.scenario.at(asked) == true)
    return "Make the model fit a CUDA graph, which needs tensors of fixed shapes that stay on the "
           "GPU, or use a larger batch.";
  return "Replay a CUDA graph, with --set runtime.cuda_graph=true, or use a larger batch.";
}

// TensorRT adds such a layer where the host must learn a shape from the GPU.
const Layer* shape_copy_in(const Record& record) {
  return find_where(record.layers, [](const Layer& layer) {
    return contains(lower(layer.name + layer.type.value_or("")), "devicetoshapehost");
  });
}

MaybeFinding data_dependent_shape(const Record& record) {
  const Layer* copy = shape_copy_in(record);
  if (copy == nullptr) return {};
  std::string evidence = fmt::format("The layer {} copies a size to the host.", copy->name);
  if (record.timing && record.timing->enqueue_ms)
    evidence += fmt::format(" The enqueue time of {} includes that wait.",
                            format_ms(record.timing->enqueue_ms));
  return Finding{"data-dependent-shape", severity::warning,
                 "A shape depends on the data, so the host must synchronize with the GPU in each "
                 "inference, and no CUDA graph can be captured.",
                 evidence,
                 "Export the model without NonZero, NonMaxSuppression or masked indexing, or give "
                 "them a fixed size, as TopK has."};
}

MaybeFinding inference_is_launch_bound(const Record& record) {
  // The enqueue time is then a wait for the GPU, and no measure of launching.
  if (shape_copy_in(record) != nullptr) return {};
  const Timing& timing = *record.timing;
  if (!record.runtime || record.runtime->device == "cpu" || record.runtime->cuda_graph) return {};
  const auto& profile = record.profile;
  if (profile && profile->inferences > 0 && profile->gpu_busy_ms && timing.p50_ms > 0.0 &&
      !timing.rate_hz && timing.streams == 1) {
    // Against the headline, since profiling slows the host and widens the gaps.
    const auto count = static_cast<double>(*profile->inferences);
    const double idle = 1 - *profile->gpu_busy_ms / count / *timing.p50_ms;
    if (idle < 0.25) return {};
    return Finding{
        "launch-bound",
        severity::warning,
        fmt::format("The GPU waits for the host for {:.0f}% of each inference.", 100 * idle),
        fmt::format("It works for {} of {}, on {:.0f} kernels that are launched one by one.",
                    format_ms(*profile->gpu_busy_ms / count), format_ms(timing.p50_ms),
                    static_cast<double>(launches_of(record).count) / count),
        graph_advice(record),
        idle};
  }
  const double compute_ms = main_graph_ms(record);
  if (compute_ms <= 0 || !(timing.enqueue_ms >= 0.8 * compute_ms)) return {};
  return Finding{"launch-bound", severity::warning,
                 "The GPU likely waits for the host to launch its kernels.",
                 fmt::format("Handing it an inference takes {}, and the inference {}.",
                             format_ms(timing.enqueue_ms, compute_ms), format_ms(compute_ms)),
                 graph_advice(record) + " `headroom run --profile` measures how long it waits."};
}

MaybeFinding launch_bound(const Record& record) {
  if (record.timing && !record.program && record.runtime && record.timing->scope != "profiled")
    return inference_is_launch_bound(record);
  const Launches launches = launches_of(record);
  const double kernels_ms = total_ms(record.kernels);
  if (launches.count < 100 || kernels_ms <= 0 || launches.total_ms < 0.5 * kernels_ms) return {};
  const auto count = static_cast<double>(launches.count);
  return Finding{"launch-bound",
                 severity::warning,
                 "Launching the kernels likely holds the GPU back.",
                 fmt::format("{} launches take {}, {} each, and the kernels {}.",
                             format_count(launches.count), format_ms(launches.total_ms),
                             format_ms(launches.total_ms / count), format_ms(kernels_ms)),
                 "Capture them in a CUDA graph, or fuse small kernels; on a Jetson, pin the CPU's "
                 "clock. A profiler "
                 "slows launches, so time the program without one too: `headroom run -- PROGRAM`.",
                 launches.total_ms / (launches.total_ms + kernels_ms)};
}

MaybeFinding slow_first_run(const Record& record) {
  if (!record.startup || !record.timing || !record.timing->mean_ms) return {};
  const Number first_ms = record.startup->first_run_ms;
  if (!(first_ms > std::max(1000.0, 20 * *record.timing->mean_ms))) return {};
  return Finding{
      "startup-cost", severity::info,
      fmt::format("The first inference takes {}.", format_ms(first_ms)),
      fmt::format("Later ones take {}, and loading {}.", format_ms(record.timing->mean_ms),
                  format_ms(record.startup->load_ms)),
      "Run one before the first real input. Likely cuDNN searches for algorithms: in ONNX Runtime, "
      "try the provider option cudnn_conv_algo_search=HEURISTIC."};
}

MaybeFinding startup_cost(const Record& record) {
  double all_ms = 0;
  const Activity* worst = nullptr;
  for (const Activity& call : record.api_calls) {
    all_ms += startup_ms(call, record);
    if (worst == nullptr || startup_ms(call, record) > startup_ms(*worst, record)) worst = &call;
  }
  const double calls_ms = total_ms(record.api_calls);
  if (all_ms < 50 || all_ms < 0.2 * calls_ms) return slow_first_run(record);
  return Finding{
      "startup-cost",
      severity::info,
      fmt::format("The time in {} is {}CUDA's start-up, which is paid once.", worst->name,
                  record.kernels.empty() ? "likely " : ""),
      fmt::format("{} of its {} went into starting, which is {:.0f}% of all the time in API calls.",
                  format_ms(startup_ms(*worst, record)), format_ms(worst->total_ms),
                  100 * all_ms / calls_ms),
      "Leave it out: time the program after a warm-up, and keep the process alive between inputs.",
      all_ms / calls_ms};
}

MaybeFinding transfer_bound(const Record& record) {
  const bool has_stages = main_graph_ms(record) > 0;
  if (has_stages && record.runtime && record.runtime->device == "cpu") return {};
  const double copies_ms = has_stages ? stage_ms(record, {"upload", "copy_in", "copy_out"})
                                      : time_in(record.copies, is_host_copy);
  const double compute_ms = has_stages ? main_graph_ms(record) : total_ms(record.kernels);
  if (compute_ms <= 0 || copies_ms < std::max(compute_ms, 0.2)) return {};
  return Finding{
      "transfer-bound",
      has_stages ? severity::warning : severity::info,
      has_stages ? "Copying to and from the GPU takes longer than computing."
                 : "Copies to and from the GPU likely hold it back.",
      fmt::format("The copies take {}, and computing {}.", format_ms(copies_ms),
                  format_ms(compute_ms)),
      fmt::format(
          "Send bytes and convert them on the GPU, reduce outputs there, and use pinned memory; on "
          "a Jetson, mapped memory needs no copy. {}",
          has_stages
              ? "`headroom probe memory` measures each kind."
              : "Loading weights counts too: a profile that starts after it would settle this."),
      copies_ms / (copies_ms + compute_ms)};
}

MaybeFinding preprocess_bound(const Record& record) {
  const auto ending_in = [&](const char* kind) {
    return batch_ms(record, [&](const std::string& name) { return name.ends_with(kind); });
  };
  const double decode_ms = batch_ms(record, [](const auto& name) { return name == decode_stage; });
  const double around_ms = decode_ms + ending_in("process");
  const double model_ms = ending_in("") - around_ms;
  if (around_ms > std::max(model_ms, 1.0)) {
    std::string evidence = fmt::format(
        "{} {} and postprocessing {}; the model {}.",
        decode_ms > 0 ? fmt::format("Decoding takes {}, preprocessing", format_ms(decode_ms))
                      : "Preprocessing takes",
        format_ms(ending_in("preprocess")), format_ms(ending_in("postprocess")),
        format_ms(model_ms));
    if (record.pipeline && record.timing)
      evidence += fmt::format(" The pipeline gives {}, and the graph alone {}.",
                              format_quantity(record.pipeline->samples_per_s, "/s"),
                              format_quantity(record.timing->samples_per_s, "/s"));
    return Finding{
        "preprocess-bound",
        severity::warning,
        "Preparing the input and reading the output take longer than the model.",
        evidence,
        "A faster model will gain little. Use smaller pictures, do this work on other threads, or "
        "move it to the GPU.",
        around_ms / (around_ms + model_ms)};
  }
  const auto& log = record.tegrastats;
  if (!log || record.timing || log->busy_count < 5 || !(log->busiest_core_percent >= 95.0) ||
      !record.telemetry || !(record.telemetry->gpu_load_percent < 50.0))
    return {};
  return Finding{
      "preprocess-bound", severity::info, "The GPU likely waits for one thread on the CPU.",
      fmt::format("One core is {:.0f}% busy, and the GPU {:.0f}%.", *log->busiest_core_percent,
                  record.telemetry->gpu_load_percent.value_or(0)),
      "`headroom run --profile -- PROGRAM` shows where the GPU's gaps are."};
}

// A library that cannot open the GPU often falls back with no more than a line in its log.
MaybeFinding gpu_idle(const Record& record) {
  std::string evidence;
  bool meant_to_use_it = false;
  if (const auto& log = record.tegrastats; log && log->sample_count >= 5 &&
                                           log->max_gpu_load_percent == 0.0 &&
                                           log->busiest_core_percent >= 50.0) {
    evidence = fmt::format("Its load is 0% in all {} samples, while a CPU core is {:.0f}% busy.",
                           format_count(log->sample_count), *log->busiest_core_percent);
  } else if (record.program && !record.runs.empty() && record.program->wall_s >= 1.0 &&
             record.kernels.empty()) {
    Number most;
    for (const TelemetrySample& sample : record.runs[0].timeline)
      most = std::max(most, sample.gpu_load_percent);
    if (most != 0.0) return {};
    evidence =
        fmt::format("Its load stayed at 0% for {}.", format_quantity(record.program->wall_s, "s"));
    meant_to_use_it =
        record.device_state &&
        contains(record.device_state->software, "the program's CUDA runtime", &Software::name);
  } else {
    return {};
  }
  return Finding{"gpu-idle", meant_to_use_it ? severity::warning : severity::info,
                 "The GPU did no work, so any model likely ran on the CPU.", evidence,
                 "Look for a failed start of CUDA in the program's output, and for "
                 "version-mismatch in `headroom doctor`. "
                 "`headroom run --profile -- PROGRAM` lists any kernel that it runs."};
}

MaybeFinding idle_clock_ramp(const Record& record) {
  const char* pin =
      "Pin the clocks, with sudo jetson_clocks on a Jetson, and measure again: that settles it.";
  const double steady_ms = main_graph_ms(record);
  if (const auto& timing = record.timing;
      timing && timing->rate_hz > 0.0 && steady_ms > 0 && timing->scope == "compute" &&
      timing->p50_ms > 1.3 * steady_ms + 0.5 && *timing->p50_ms < 1e3 / *timing->rate_hz &&
      timing->streams == 1) {
    const Number clock = record.telemetry
                             ? (record.telemetry->gpu_clock_mhz ? record.telemetry->gpu_clock_mhz
                                                                : record.telemetry->cpu_clock_mhz)
                             : Number();
    return Finding{"idle-clock-ramp",
                   severity::warning,
                   "The clocks likely fall between frames, and each inference starts slowly.",
                   fmt::format("At {} Hz one takes {}, and back to back {}. The clock was {}.",
                               *timing->rate_hz, format_ms(timing->p50_ms), format_ms(steady_ms),
                               format_quantity(clock, "MHz")),
                   pin,
                   1 - steady_ms / *timing->p50_ms};
  }
  const auto& log = record.tegrastats;
  if (!log || log->board_count > 1 ||
      log->slow_busy_count < std::max<int64_t>(3, log->busy_count / 5))
    return {};
  return Finding{
      "idle-clock-ramp",
      severity::warning,
      "Work likely comes in bursts that end before the GPU's clock has risen.",
      fmt::format("In {} of the {} samples in which it had work, it ran at under half of {}.",
                  format_count(log->slow_busy_count), format_count(log->busy_count),
                  format_quantity(log->max_gpu_clock_mhz, "MHz")),
      pin,
      0.5 * static_cast<double>(log->slow_busy_count) /
          static_cast<double>(std::max(log->busy_count, log->slow_busy_count))};
}

MaybeFinding shape_change_cost(const Record& record) {
  const auto& shapes = record.shape_changes;
  if (!shapes || shapes->first_seen_ms < 3 * shapes->repeated_ms + 5) return {};
  // A run of Headroom's tried other shapes of its own accord, and the user's may never vary.
  return Finding{
      "shape-change-cost", record.kind == "import" ? severity::warning : severity::info,
      "An input of a new shape is far slower than one that was seen before.",
      fmt::format("It takes {} the first time, and {} after that, over {} new shape(s).",
                  format_ms(shapes->first_seen_ms), format_ms(shapes->repeated_ms), shapes->count),
      "Pad inputs to a few shapes, and run each once at the start. In ONNX Runtime, try the "
      "provider option cudnn_conv_algo_search=DEFAULT."};
}

}  // namespace

MaybeFinding host_bound(const Record& record) {
  if (!record.program || !record.profile || !record.profile->gpu_busy_ms ||
      !(record.program->wall_s > 0.0))
    return {};
  const double wall_ms = 1e3 * *record.program->wall_s;
  const double busy = *record.profile->gpu_busy_ms / wall_ms;
  if (busy >= 0.25) return {};
  return Finding{
      "host-bound",
      severity::warning,
      fmt::format(
          "The GPU works for only {} of the program's time, so a faster one will gain little.",
          format_percent(busy)),
      fmt::format("It works for {} of {}, and its first and last work lie {} apart.",
                  format_ms(record.profile->gpu_busy_ms), format_ms(wall_ms),
                  format_ms(record.profile->gpu_span_ms)),
      "The rest is loading and work on the CPU. If that is mostly start-up, time a longer input; "
      "if not, use a CPU profiler.",
      1 - busy};
}

std::vector<Rule> host_rules() {
  return {launch_bound,    transfer_bound,    preprocess_bound, gpu_idle,
          idle_clock_ramp, shape_change_cost, startup_cost,     data_dependent_shape};
}

}  // namespace headroom
