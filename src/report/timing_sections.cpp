#include <algorithm>

#include "base/stats/descriptive.h"
#include "report/sections.h"

namespace headroom {
namespace {

struct TimeUnit {
  double per_ms;
  const char* name;
};

TimeUnit unit_for(const Timing& timing) {
  return timing.mean_ms < 0.1 ? TimeUnit{1e3, "µs"} : TimeUnit{1, "ms"};
}

Chart histogram_chart(const Timing& timing, const Histogram& histogram) {
  const TimeUnit unit = unit_for(timing);
  Chart chart{timing.scope == "flow" ? "Frames by latency" : "Inferences by latency",
              unit.name,
              {{Trace::Style::bars, {}}}};
  for (size_t bin = 0; bin < histogram.edges_ms.size(); ++bin) {
    const int64_t count = bin < histogram.counts.size() ? histogram.counts[bin] : 0;
    chart.traces[0].points.push_back(
        {histogram.edges_ms[bin] * unit.per_ms, static_cast<double>(count)});
  }
  for (const auto& [label, value] :
       {std::pair("p50", timing.p50_ms), {"p90", timing.p90_ms}, {"p99", timing.p99_ms}}) {
    if (value) chart.marks.push_back({label, *value * unit.per_ms, *value * unit.per_ms});
  }
  if (timing.percentile_sample_count < timing.count) {
    chart.title += fmt::format(", in a sample of {}", format_count(timing.percentile_sample_count));
  }
  if (histogram.above > 0)
    chart.x_label +=
        fmt::format(" ({} slower ones lie past the right edge)", format_count(histogram.above));
  return chart;
}

Table percentile_table(const Timing& timing) {
  Table table{{"", "Latency", "95% interval"},
              {{"min", format_ms(timing.min_ms, timing.mean_ms), ""}}};
  const auto add = [&](const char* name, Number value, const Interval& interval) {
    table.rows.push_back({name,
                          value              ? format_ms(value, timing.mean_ms)
                          : timing.histogram ? "too few samples"
                                             : unknown_text,
                          interval ? format_ms_interval(interval, timing.mean_ms) : ""});
  };
  add("p50", timing.p50_ms, timing.p50_ci_ms);
  add("p90", timing.p90_ms, timing.p90_ci_ms);
  add("p99", timing.p99_ms, timing.p99_ci_ms);
  table.rows.push_back({"max", format_ms(timing.max_ms, timing.mean_ms), ""});
  table.rows.push_back({"mean", format_ms(timing.mean_ms, timing.mean_ms), ""});
  return table;
}

Table repeats_table(const Record& record) {
  Table table{{"Process", "Inferences", "p50", "p99", "Load", "First run", "Pipeline"}, {}};
  for (const Run& run : record.runs) {
    if (!run.timing || !is_run_of(run, *record.timing)) continue;
    table.rows.push_back({std::to_string(table.rows.size() + 1), format_count(run.timing->count),
                          format_ms(run.timing->p50_ms), format_ms(run.timing->p99_ms),
                          format_ms(run.startup.load_ms), format_ms(run.startup.first_run_ms),
                          latency_cell(run.pipeline)});
  }
  table.drop_empty_columns(1);
  return table;
}

Chart latency_over_time(const Run& run, const Timing& timing) {
  const TimeUnit unit = unit_for(timing);
  // One stall would flatten all the rest.
  const double ceiling = 2 * quantile(run.samples.latency_ms, 0.99);
  Chart chart{fmt::format("Latency, {}", unit.name), "", {{Trace::Style::dots, {}}}};
  for (size_t i = 0; i < run.samples.at_s.size(); ++i) {
    chart.traces[0].points.push_back(
        {run.samples.at_s[i], std::min(run.samples.latency_ms[i], ceiling) * unit.per_ms});
  }
  if (std::ranges::max(run.samples.latency_ms) > ceiling)
    chart.title += ", cut off at " + format_ms(ceiling);
  return chart;
}

std::vector<Chart> telemetry_charts(const Run& run) {
  using S = TelemetrySample;
  std::vector<Chart> charts;
  for (const auto& [title, field] : {std::pair("Power, W", &S::power_w),
                                     {"GPU load, %", &S::gpu_load_percent},
                                     {"GPU clock, MHz", &S::gpu_clock_mhz},
                                     {"Temperature, °C", &S::temperature_c},
                                     {"Process CPU, % of a core", &S::process_cpu_percent},
                                     {"CPU clock, MHz", &S::cpu_clock_mhz},
                                     {"Process memory, MB", &S::rss_mb},
                                     {"System memory in use, MB", &S::system_memory_mb},
                                     {"GPU memory in use, MB", &S::gpu_memory_mb}}) {
    Trace trace;
    for (const S& sample : run.timeline) {
      // The system's memory stands in for the process's where that is unknown.
      if (field == &S::system_memory_mb && run.memory.peak_rss_mb) break;
      if (sample.*field) trace.points.push_back({sample.at_s, *(sample.*field)});
    }
    if (trace.points.size() > 1)
      charts.push_back({.title = title, .traces = {trace}, .compact = true});
  }
  return charts;
}

Facts telemetry_facts(const TelemetrySummary& summary) {
  Facts facts;
  facts.add("GPU load", or_blank(format_quantity(summary.gpu_load_percent, "%")));
  facts.add("GPU clock", or_blank(format_quantity(summary.gpu_clock_mhz, "MHz")));
  facts.add("Memory clock", or_blank(format_quantity(summary.memory_clock_mhz, "MHz")));
  facts.add("CPU clock", or_blank(format_quantity(summary.cpu_clock_mhz, "MHz")));
  facts.add("Process CPU", or_blank(format_quantity(summary.process_cpu_percent, "% of a core")));
  facts.add("System CPU", or_blank(format_quantity(summary.system_cpu_percent, "%")));
  facts.add("Highest temperature", or_blank(format_quantity(summary.max_temperature_c, "°C")));
  return facts;
}

Table startup_table(const Startup& startup) {
  Table table{{"Once, at the start", "Time"}, {}};
  const auto add = [&](const std::string& name, Number value) {
    if (value) table.rows.push_back({name, format_ms(value)});
  };
  add("CUDA context", startup.context_ms);
  add("load the runtime and the model", startup.load_ms);
  add("first run", startup.first_run_ms);
  add("capture and check a CUDA graph", startup.capture_ms);
  add(fmt::format("warm-up of {} inferences", format_count(startup.warm_up_count.value_or(0))),
      startup.warm_up_ms);
  return table;
}

Table pipeline_table(const PipelineTiming& pipeline) {
  const auto ms = [&](Number value) { return or_blank(format_ms(value, pipeline.mean_ms)); };
  Table table{{"", "Mean", "p50", "95% interval", "p90", "p99", "Max"},
              {{"whole pipeline", ms(pipeline.mean_ms), ms(pipeline.p50_ms),
                pipeline.p50_ci_ms ? format_ms_interval(pipeline.p50_ci_ms, pipeline.mean_ms) : "",
                ms(pipeline.p90_ms), ms(pipeline.p99_ms), ms(pipeline.max_ms)}}};
  table.drop_empty_columns(1);
  return table;
}

void add_stages(const Record& record, Section& section) {
  const auto batch_ms = [](const Stage& stage) {
    return stage.per_batch_ms.value_or(stage.mean_ms.value_or(0));
  };
  const auto is_apart = [&](const Stage& stage) {
    return record.pipeline && stage.name == decode_stage;
  };
  const auto total_ms = sum_of<double>(
      record.stages, [&](const Stage& stage) { return is_apart(stage) ? 0 : batch_ms(stage); });
  const int64_t batches = record.pipeline ? record.pipeline->count : record.stages[0].count;
  // A decoder, or a step of denoising, runs many times for each batch.
  const bool repeats =
      record.kind != "import" && batches > 0 &&
      any_of(record.stages, [&](const Stage& one) { return one.count != batches; });
  Table table{{"For each batch", "Mean", "p50", "p90", "Max"}, {}};
  if (repeats)
    table.header = {"For each time", "Mean",          "p50",           "p90",
                    "Max",           "Times a batch", "For each batch"};
  std::string text =
      fmt::format("One after another, the stages take {} on average.", format_ms(total_ms));
  if (record.kind != "import")
    text += fmt::format(
        " They were timed in a pass of their own, of {}, so compute may differ from the headline.",
        batches_text(batches));
  Bars bars;
  for (const Stage& stage : record.stages) {
    if (is_apart(stage)) {
      text += fmt::format(" Decoding comes before the pipeline, and takes {} more.",
                          format_ms(batch_ms(stage)));
    } else {
      bars.bars.push_back(
          {spaced(stage.name), batch_ms(stage), format_percent(batch_ms(stage) / total_ms)});
    }
    Row& row = table.rows.emplace_back(
        Row{spaced(stage.name) + (is_apart(stage) ? " (before the pipeline)" : ""),
            format_ms(stage.mean_ms), format_ms(stage.p50_ms), format_ms(stage.p90_ms),
            format_ms(stage.max_ms)});
    if (!repeats) continue;
    row.push_back(format_number(static_cast<double>(stage.count) / static_cast<double>(batches)));
    row.push_back(format_ms(batch_ms(stage)));
  }
  section.elements.insert(section.elements.end(), {Paragraph{text}, bars, table});
}

}  // namespace

std::string latency_cell(const std::optional<PipelineTiming>& pipeline) {
  return pipeline ? format_ms(typical_ms(*pipeline)) : "";
}

std::string throughput_cell(const std::optional<PipelineTiming>& pipeline) {
  if (const auto speech = speech_of(pipeline)) return "RTFx " + format_number(speech->rtfx);
  return pipeline ? format_number(pipeline->samples_per_s) : "";
}

Section latency_section(const Record& record) {
  Section section{"Latency", {}};
  if (!record.timing || record.program) return section;
  if (record.timing->histogram)
    section.add(histogram_chart(*record.timing, *record.timing->histogram));
  section.add(percentile_table(*record.timing));
  if (record.kind == "import" || record.flow) return section;
  if (const Table repeats = repeats_table(record); repeats.rows.size() > 1) {
    section.add(Paragraph{"The intervals cover the spread between these fresh processes too."});
    section.add(repeats);
  } else {
    section.add(
        Paragraph{"The intervals are those of one process. Another may differ by more; --repeats "
                  "measures that."});
  }
  return section;
}

Section sweep_section(const Record& record) {
  Section section{.title = "Batch sizes", .in_summary = true};
  if (record.sweep.empty()) return section;
  const Timing& first = record.sweep[0].timing;
  const Timing& last = record.sweep.back().timing;
  // Shapes go round fastest, so a sweep of them has two points with the first batch size.
  const bool has_shapes =
      record.sweep.size() > 1 && record.sweep[1].timing.batch == first.batch && !first.axes.empty();
  Texts axes;
  for (const auto& [name, size] : first.axes) axes.push_back(name);
  if (has_shapes)
    section.title = fmt::format("Time against {}{}", join(axes, " and "),
                                last.batch != first.batch ? " and batch size" : "");
  Bars bars;
  Table table{{"Batch", "p50", "p99", "Samples/s", "Pipeline", "Pipeline samples/s",
               "Energy per sample", "RAM", "GPU memory"},
              {}};
  table.header.insert(table.header.begin() + 1, axes.begin(), axes.end());
  for (const auto& [timing, memory, energy, pipeline] : record.sweep) {
    const double rate = timing.samples_per_s.value_or(0);
    const Number joules = energy.per_inference_j
                              ? Number(*energy.per_inference_j / static_cast<double>(timing.batch))
                              : Number();
    const Number ms = typical_ms(timing);
    bars.bars.push_back({describe_sizes(timing), has_shapes ? ms.value_or(0) : rate,
                         has_shapes ? format_ms(ms) : format_number(rate) + " /s"});
    table.rows.push_back({std::to_string(timing.batch), format_ms(timing.p50_ms),
                          format_ms(timing.p99_ms), format_number(rate), latency_cell(pipeline),
                          throughput_cell(pipeline), format_joules(joules),
                          format_megabytes(memory.peak_rss_mb),
                          format_megabytes(memory.peak_gpu_mb)});
    const Texts sizes = collect(axes, [&axes = timing.axes](const std::string& name) {
      return axes.contains(name) ? std::to_string(axes.at(name)) : "";
    });
    table.rows.back().insert(table.rows.back().begin() + 1, sizes.begin(), sizes.end());
  }
  table.drop_empty_columns(1);
  section.elements = {bars, table};
  return section;
}

Section timeline_section(const Record& record) {
  Section section{"Timeline", {}};
  const auto* timed = find_where(record.runs, [](const Run& one) { return !one.phases.empty(); });
  if (timed == nullptr) return section;
  const Run& run = *timed;
  std::vector<Chart> charts = telemetry_charts(run);
  if (run.timing && !run.samples.at_s.empty() && !record.program)
    charts.insert(charts.begin(), latency_over_time(run, *run.timing));
  if (record.probe && record.probe->sustained) {
    const Sustained& load = *record.probe->sustained;
    Trace trace;
    for (size_t i = 0; i < load.tops.size(); ++i)
      trace.points.push_back({load.at_s[i], load.tops[i]});
    charts.insert(charts.begin(), {"TOPS of " + load.load, "", {trace}});
  }
  for (Chart& chart : charts) {
    chart.x_range = {
        0, std::max(run.phases.back().end_s, run.timeline.empty() ? 0 : run.timeline.back().at_s)};
    for (const Phase& phase : run.phases) {
      chart.marks.push_back(
          {&chart == charts.data() ? phase.name : "", phase.start_s, phase.end_s});
    }
    if (&chart == &charts.back())
      chart.x_label = record.runs.size() > 1 && !record.imported
                          ? "seconds from the start of the first process"
                          : "seconds from the start";
    section.add(chart);
  }
  if (const Facts facts = telemetry_facts(record.telemetry.value_or(TelemetrySummary()));
      !facts.entries.empty()) {
    section.add(
        Paragraph{record.kind == "import" || record.program ? "Medians:" : "In the steady state:"});
    section.add(facts);
  }
  return section;
}

Section stages_section(const Record& record) {
  Section section{"Stages", {}};
  if (record.pipeline) section.add(pipeline_table(*record.pipeline));
  if (!record.stages.empty()) add_stages(record, section);
  if (record.startup && record.startup->load_ms) section.add(startup_table(*record.startup));
  return section;
}

}  // namespace headroom
