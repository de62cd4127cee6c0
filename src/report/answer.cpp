// The first screen: how fast, how good, at what cost, and how far to trust it.
#include "record/requirement.h"
#include "report/sections.h"

namespace headroom {
namespace {

void add_latency(const Timing& timing, std::vector<Tile>& tiles) {
  if (timing.p50_ms) {
    tiles.push_back({"Latency, p50", format_ms(timing.p50_ms, timing.mean_ms),
                     timing.p50_ci_ms
                         ? "95% interval " + format_ms_interval(timing.p50_ci_ms, timing.mean_ms)
                         : "as the log gives it"});
  } else {
    tiles.push_back(
        {"Latency, mean", format_ms(timing.mean_ms, timing.mean_ms),
         timing.histogram ? "too few inferences for a percentile" : "the log has no median"});
  }
  if (timing.p99_ms) {
    tiles.push_back({"Latency, p99", format_ms(timing.p99_ms, timing.mean_ms),
                     fmt::format("p90 {}, max {}", format_ms(timing.p90_ms, timing.mean_ms),
                                 format_ms(timing.max_ms, timing.mean_ms))});
  } else {
    tiles.push_back({"Latency, max", format_ms(timing.max_ms, timing.mean_ms),
                     timing.p90_ms ? "p90 " + format_ms(timing.p90_ms, timing.mean_ms) : ""});
  }
}

void add_timing(const Timing& timing, std::vector<Tile>& tiles) {
  add_latency(timing, tiles);
  tiles.push_back({"Throughput", format_quantity(timing.samples_per_s, "/s"),
                   timing.count == 0
                       ? ""
                       : fmt::format("{} inferences in {}", format_count(timing.count),
                                     format_quantity(timing.duration_s, "s"))});
  if (timing.deadline_misses && timing.rate_hz) {
    tiles.push_back({"Deadlines missed", format_count(*timing.deadline_misses),
                     fmt::format("of {}, at {} Hz", format_count(timing.count), *timing.rate_hz)});
  }
}

void add_pipeline(const PipelineTiming& pipeline, std::vector<Tile>& tiles) {
  const auto ms = [&](Number value) { return format_ms(value, pipeline.mean_ms); };
  const std::string tail = pipeline.p99_ms   ? "p99 " + ms(pipeline.p99_ms)
                           : pipeline.p90_ms ? "p90 " + ms(pipeline.p90_ms)
                                             : "max " + ms(pipeline.max_ms);
  tiles.push_back({pipeline.p50_ms ? "Pipeline, p50" : "Pipeline, mean", ms(typical_ms(pipeline)),
                   fmt::format("{}, of {}", tail, batches_text(pipeline.count))});
  // Clips a second mean little beside a real-time factor.
  if (speech_of(pipeline)) return;
  tiles.push_back(
      {"Pipeline throughput", format_quantity(pipeline.samples_per_s, "/s"),
       pipeline.overlapped ? "with batches overlapped, as in a flow" : "one batch after another"});
}

void add_program(const Program& program, const Timing& timing, std::vector<Tile>& tiles) {
  tiles.push_back({"Wall time", format_quantity(program.wall_s, "s"),
                   timing.count > 1
                       ? fmt::format("median of {} runs, from {} to {}", timing.count,
                                     format_ms(timing.min_ms), format_ms(timing.max_ms))
                       : "of one run"});
  if (program.real_time_factor > 0.0) {
    tiles.push_back({"Real-time factor", format_number(program.real_time_factor),
                     fmt::format("{} times as fast as its {} of media",
                                 format_number(1 / *program.real_time_factor),
                                 format_quantity(program.media_s, "s"))});
  }
  tiles.push_back({"CPU time",
                   format_quantity(program.user_s.value_or(0) + program.system_s.value_or(0), "s"),
                   format_quantity(program.system_s, "s") + " of it in the kernel"});
}

Tile headroom_tile(const Roofline& line) {
  return {"Headroom", format_number(line.headroom) + " times",
          fmt::format("it could take {} at the least, bound by {}", format_ms(line.least_ms),
                      line.limit.value_or(unknown_text))};
}

Tile memory_tile(const Memory& memory) {
  std::string detail = "of the process, in RAM";
  if (memory.peak_gpu_mb)
    detail = fmt::format("in RAM, and {} on the GPU", format_megabytes(memory.peak_gpu_mb));
  if (memory.peak_system_rise_mb)
    detail = fmt::format("of the process; {} with the GPU's",
                         format_megabytes(memory.peak_system_rise_mb));
  return {"Peak memory", format_megabytes(memory.peak_rss_mb), detail};
}

Tile energy_tile(const Energy& energy, const std::string& unit) {
  if (energy.mean_power_w && !energy.per_inference_j)
    return {"Mean power", format_quantity(energy.mean_power_w, "W"), energy.source.value_or("")};
  return {"Energy per " + unit, format_joules(energy.per_inference_j),
          energy.unknown_reason.value_or(fmt::format(
              "at {}, {}", format_quantity(energy.mean_power_w, "W"), energy.source.value_or("")))};
}

std::string describe_scope(const Record& record) {
  const Timing& timing = *record.timing;
  if (record.flow) return describe_flow_latency(*record.flow);
  if (record.program) return "The time is of the whole program, with its start-up.";
  if (timing.scope == "callable") {
    return fmt::format("Latency is of one call{}. Memory is that of the whole process.",
                       record.context && record.context->gpu ? ", until the GPU has finished" : "");
  }
  if (record.language_model)
    return "The tokens are random, as in llama-bench. Tokenizing and sampling are not timed.";
  if (timing.scope == "profiled")
    return "Latency is of each run but the first, under a profiler that slows it.";
  if (record.kind == "import") {
    return timing.scope == "compute"
               ? "Latency is the GPU's time for the model alone, without copies."
               : "Latency is as the tool timed it, with copies and with no warm-up.";
  }
  if (record.runtime && record.runtime->name == "DiffusersRuntime") {
    return "Latency is of one whole picture, from the prompt's text to pixels on the host, timed "
           "inside the Python process. Loading and warm-up are not in it.";
  }
  const bool on_gpu = record.runtime && record.runtime->device != "cpu";
  std::string text = "Latency is of the model alone";
  if (record.model && !record.model->graphs.empty())
    text = "Latency is of the main graph alone (the stages have the others)";
  if (timing.scope == "copies") {
    text = "Latency is of the model with the copies of its input and output";
  } else if (on_gpu) {
    text += ", from an input on the GPU until the GPU has finished";
  }
  if (timing.rate_hz) text += ", counted from when each frame was due";
  if (record.runtime && record.runtime->timed_in_python)
    text += ", timed inside the Python process that runs it";
  return text + ". Loading, warm-up and pre- and postprocessing are not in it.";
}

std::string describe_pipeline(const Record& record) {
  const PipelineTiming& pipeline = *record.pipeline;
  std::string text = "The pipeline runs from decoded samples on the host to results on the host.";
  if (speech_of(pipeline)) text += " The real-time factor is of the pipeline, with each clip once.";
  if (!record.runtime || record.runtime->device == "cpu") return text;
  Texts on_cpu;
  if (pipeline.preprocessing == "cpu") on_cpu.emplace_back("preprocessing");
  if (pipeline.postprocessing == "cpu") on_cpu.emplace_back("postprocessing");
  if (on_cpu.empty()) return text;
  return fmt::format("{} Its {} ran on the CPU{}.", text, join(on_cpu, " and "),
                     pipeline.cpu_reason ? ": " + *pipeline.cpu_reason : "");
}

Paragraph describe_requirement(const RequirementResult& result, const Record& record) {
  std::string found = trim(result.expression).starts_with("pipeline.")
                          ? why_no_pipeline_figure(record)
                          : "the result has no value there";
  if (!result.value.is_null()) {
    found = "it is " + (result.value.is_number_float()
                            ? fmt::format("{:.6g}", result.value.get<double>())
                            : dump_json(result.value));
  }
  return {
      fmt::format("Limit {}: {} ({}).", result.met ? "met" : "missed", result.expression, found),
      !result.met};
}

}  // namespace

std::string describe_setup(const Record& record) {
  if (record.probe) return "What it can really do";
  if (record.program) return shortened(join(record.program->arguments, " "), 120);
  if (const auto& server = record.server) {
    return fmt::format("{} at {}{}", server->model.value_or("A model"), server->url,
                       server->software ? ", served by " + *server->software : "");
  }
  if (record.kind == "estimate") return "What it would need, and could reach";
  if (record.kind == "comparison") return "What is faster, and why";
  if (record.kind == "optimization") return "What the optimizers made of it";
  if (record.kind == "predictions") return "Scored by COCO's rules";
  if (record.kind == "suite" && record.context && !record.context->cpu_count)
    return "A suite, on other machines";
  if ((record.kind == "suite" || record.flow) && record.context) {
    const Context& context = *record.context;
    const Text hardware = context.board ? context.board
                          : context.gpu ? context.gpu->name
                                        : context.cpu;
    const bool has_one_isolation = record.flow && record.flow->trials.empty() && record.runtime;
    return "A " + record.kind +
           (has_one_isolation ? " with isolation " + record.flow->isolation : "") + ", on " +
           hardware.value_or("an unknown device") +
           (context.power_mode ? ", " + *context.power_mode : "");
  }
  if (record.search && !record.runtime) return "A search that found no winner";
  if (record.kind == "import" && record.imported) {
    Texts formats;
    for (const LogFile& file : record.imported->files) {
      std::ranges::copy_if(file.formats, std::back_inserter(formats),
                           [&](const std::string& format) { return !contains(formats, format); });
    }
    Text device = record.context && record.context->gpu ? record.context->gpu->name : Text();
    if (record.context && record.context->board) device = record.context->board;
    if (record.platform) device = record.platform->display_name;
    const Text mode = record.platform  ? record.platform->mode
                      : record.context ? record.context->power_mode
                                       : Text();
    return "Read from " + join(formats) + (device ? ", on " + *device : "") +
           (mode ? ", " + *mode : "");
  }
  if (record.kind == "callable" && record.context) {
    const Context& context = *record.context;
    return "A function, on " + (context.gpu ? context.gpu->name : context.cpu.value_or("the CPU"));
  }
  if (!record.runtime) return record.device_state ? "Its state, and what holds it back" : "";
  const RuntimeInfo& runtime = *record.runtime;
  Text hardware;
  if (record.context)
    hardware = record.context->gpu ? record.context->gpu->name : record.context->cpu;
  if (record.context && record.context->board && record.platform)
    hardware = record.platform->display_name;
  Texts parts = {
      fmt::format("{} {} on {}", runtime.name, runtime.version,
                  hardware ? fmt::format("{} ({})", *hardware, runtime.device) : runtime.device)};
  if (record.context && record.context->power_mode) parts.push_back(*record.context->power_mode);
  if (runtime.precision)
    parts.push_back(*runtime.precision +
                    (runtime.precision == "float32" && runtime.tf32 == true ? " with TF32" : ""));
  if (runtime.device == "cpu" && runtime.threads)
    parts.push_back(fmt::format("{} thread{}", *runtime.threads, runtime.threads == 1 ? "" : "s"));
  if (runtime.cuda_graph) parts.emplace_back("CUDA graph");
  if (record.timing) parts.push_back(describe_sizes(*record.timing));
  if (record.timing && record.timing->streams > 1)
    parts.push_back(fmt::format("{} streams", record.timing->streams));
  return join(parts);
}

Section answer_section(const Record& record) {
  Section section{.in_summary = true};
  if (record.partial)
    section.add(
        Paragraph{"Partial result: " + record.error.value_or("the run did not finish"), true});

  std::vector<Tile> tiles;
  if (record.timing && record.program) add_program(*record.program, *record.timing, tiles);
  add_language_tiles(record, tiles);
  add_serving_tiles(record, tiles);
  if (record.flow) add_flow_tiles(record, tiles);
  const std::optional<Speech> speech = speech_of(record.pipeline);
  if (speech) add_speech_tiles(*speech, tiles);
  if ((record.flow || speech) && record.timing) add_latency(*record.timing, tiles);
  if (record.timing && !record.program && tiles.empty()) add_timing(*record.timing, tiles);
  if (record.pipeline) add_pipeline(*record.pipeline, tiles);
  if (record.roofline && record.roofline->headroom)
    tiles.push_back(headroom_tile(*record.roofline));
  if (record.kind != "predictions") add_headline_tile(record, tiles);
  add_fidelity_tiles(record, tiles);
  if (record.memory) tiles.push_back(memory_tile(*record.memory));
  const char* unit = record.program          ? "run"
                     : record.language_model ? "token"
                     : record.flow           ? "frame"
                                             : "inference";
  if (speech && record.energy && record.energy->source) {
    tiles.push_back({"Energy per second of audio", format_joules(speech->energy_per_audio_s_j),
                     "of the whole pipeline, " + *record.energy->source});
  } else if (record.energy) {
    tiles.push_back(energy_tile(*record.energy, speech ? audio_seconds_unit : unit));
  }
  if (record.search && record.search->quality_budget) {
    add_budget_verdict(*record.search, section);
  } else if (record.search && record.search->winner) {
    section.add(Paragraph{fmt::format("The winner of {} candidates is {}.",
                                      record.search->candidates.size(), *record.search->winner)});
  }
  section.add(tiles);
  if (record.timing) section.add(Paragraph{describe_scope(record)});
  if (record.pipeline) section.add(Paragraph{describe_pipeline(record)});
  if (record.runtime && record.runtime->reason) section.add(Paragraph{*record.runtime->reason});
  if (record.probe) add_probe_answer(*record.probe, section);
  add_verdicts(record, section);

  // An estimate's section answers its limits.
  for (const RequirementResult& result : record.requirements) {
    if (record.kind != "estimate") section.add(describe_requirement(result, record));
  }
  if (!record.findings.empty()) {
    section.add(record.findings);
  } else if (record.timing || record.imported || record.server) {
    section.add(Paragraph{"No findings: none of Headroom's checks casts doubt on these figures."});
  } else if (record.device_state) {
    section.add(Paragraph{"No findings: nothing that could be read holds this device back."});
  }
  return section;
}

}  // namespace headroom
