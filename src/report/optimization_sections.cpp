// What the optimizers did, and what a search tried.
#include "report/sections.h"

namespace headroom {
namespace {

std::string format_error(Number error) {
  return error ? fmt::format("{:.3g}", *error) : unknown_text;
}

std::string format_size(int64_t bytes) { return bytes > 0 ? format_bytes(bytes) : "no file"; }

void add_steps(const Record& record, Section& section) {
  Table table{{"Step", "Result", "Size", "Took", "Largest error", "Cosine"}, {}, 2};
  if (record.original)
    table.rows.push_back({"original", record.original->format,
                          format_size(record.original->size_bytes), "", "", ""});
  Facts facts;
  for (const OptimizationStep& step : record.optimization) {
    const Fidelity fidelity = step.fidelity.value_or(Fidelity());
    table.rows.push_back({title_of(step),
                          step.format + (step.precision ? ", " + *step.precision : ""),
                          format_size(step.size_bytes),
                          step.cached ? "cached" : format_quantity(step.duration_s, "s"),
                          format_error(fidelity.max_error), format_cosine(fidelity.cosine)});
    facts.add("Target", step.target);
    if (step.calibration) {
      facts.add("Calibration",
                fmt::format("{} of {}", step.calibration_count.value_or(0), *step.calibration));
    }
    for (const std::string& note : step.notes) facts.add(title_of(step), note);
  }
  std::map<std::string, std::string> results;
  for (const OptimizationStep& step : record.optimization)
    results[step.graph == "main" ? "Result" : "Result for the " + step.graph] = step.path;
  for (const auto& [label, path] : results) facts.add(label, path);
  section.elements.insert(section.elements.end(), {table, facts});
}

void add_details(const Record& record, Section& section) {
  Table outputs{{"Output", "Largest error", "Relative error", "In its worst part", "Cosine",
                 "NaN or infinite"},
                {},
                1,
                "Each output against the original's"};
  const Fidelity fidelity = record.fidelity.value_or(Fidelity());
  for (const OutputError& output : fidelity.outputs) {
    outputs.rows.push_back({output.name, format_error(output.max_error),
                            format_error(output.relative_error), format_error(output.part_error),
                            format_cosine(output.cosine),
                            format_count(output.non_finite_count.value_or(0))});
  }
  Table layers{{"Layer", "Type", "Signal to its own noise", "At the outputs"},
               {},
               2,
               "The layers that lower precision harms most"};
  Table tools{{"Step", "Tools"}, {}, 2, "Tools"};
  for (const OptimizationStep& step : record.optimization) {
    for (const LayerError& layer : step.worst_layers)
      layers.rows.push_back(
          {shortened(layer.name), layer.type, fmt::format("{:.1f} dB", layer.snr_db),
           layer.output_snr_db ? fmt::format("{:.1f} dB", *layer.output_snr_db) : ""});
    Texts versions;
    for (const auto& [name, version] : step.tools) versions.push_back(name + " " + version);
    tools.rows.push_back({title_of(step), join(versions)});
  }
  layers.drop_empty_columns(layers.first_figure);
  for (const Table& table : {outputs, layers, tools}) section.add(table);
}

Table candidates_table(const std::vector<Candidate>& candidates, bool on_front) {
  Table table{
      {"Candidate", "Outcome", "Runs", "p50", "p99", "Throughput", "Pipeline",
       "Pipeline throughput", first_headline(candidates).value_or(Metric{.label = "Quality"}).label,
       "Drop, 95% interval", "Cosine", "Energy a sample"},
      {},
      2};

  for (const Candidate& one : candidates) {
    if (on_front && !one.on_front) continue;
    Row& row = table.rows.emplace_back(Row{
        one.name, one.status + (one.reason && !on_front ? ": " + shortened(*one.reason, 160) : ""),
        one.runs > 0 ? format_count(one.runs) : (one.p50_ms ? "brief" : ""), format_ms(one.p50_ms),
        format_ms(one.p99_ms), format_quantity(one.samples_per_s, "/s"),
        format_ms(one.pipeline_p50_ms), format_quantity(one.pipeline_samples_per_s, "/s"),
        one.quality ? format_metric(*one.quality) : "", format_drop(one.drop, one.drop_ci),
        format_cosine(one.cosine), format_joules(one.energy_per_sample_j)});
    std::ranges::transform(row, row.begin(), or_blank);
  }
  table.drop_empty_columns(table.first_figure);
  return table;
}

// Quality against latency if it is known, and else throughput against latency.
void add_front_chart(const Search& search, Section& section) {
  const auto scored = first_headline(search.candidates);
  const bool has_drops =
      any_of(search.candidates, [](const Candidate& one) { return one.drop.has_value(); });
  Chart chart{scored      ? axis_title(*scored)
              : has_drops ? "Agreement with the original, %"
                          : "Samples a second",
              has_drops && search.objective.starts_with("pipeline.")
                  ? "The pipeline's p50 latency, ms"
                  : "p50 latency, ms",
              {{Trace::Style::markers, {}, "others"},
               {Trace::Style::markers, {}, "on the front"},
               {Trace::Style::markers, {}, "winner"}}};
  chart.x_is_log10 = true;
  Interval range;
  for (const Candidate& one : search.candidates) {
    const auto& metric = one.quality;
    const Number latency_ms = has_drops ? one.objective : one.p50_ms;
    if (!(latency_ms > 0.0) || (scored ? !metric : has_drops ? !one.drop : !one.samples_per_s))
      continue;
    const double height = scored      ? axis_value(*metric)
                          : has_drops ? 100 * (1 - *one.drop)
                                      : *one.samples_per_s;
    const double x = std::log10(*latency_ms);
    range = {std::min(std::floor(x), range ? (*range)[0] : x),
             std::max(std::ceil(x), range ? (*range)[1] : x)};
    chart.traces[one.name == search.winner ? 2 : static_cast<int>(one.on_front)].points.push_back(
        {x, height});
  }
  chart.x_range = range;
  if (range) section.add(chart);
}

}  // namespace

std::string format_cosine(Number cosine) {
  // Rounded down, so that only the same outputs show as 1.
  return cosine ? fmt::format("{:.5f}", std::floor(*cosine * 1e5) / 1e5) : unknown_text;
}

std::string describe_paired_change(const PairedAnswers& answers) {
  const Number change = answers.error_change ? answers.error_change : answers.top1_change;
  const Interval interval = answers.error_change ? answers.error_change_ci : answers.top1_change_ci;
  if (!change) return unknown_text;
  return fmt::format("{:+.1f} points", 100 * *change) +
         (interval
              ? fmt::format(" ({:+.1f} to {:+.1f})", 100 * (*interval)[0], 100 * (*interval)[1])
              : "");
}

void add_fidelity_tiles(const Record& record, std::vector<Tile>& tiles) {
  if (!record.fidelity || record.fidelity->unknown_reason) return;
  const Fidelity& fidelity = *record.fidelity;
  if (const auto rate = headline(record.quality); rate && fidelity.error_change) {
    tiles.push_back({"Against the original",
                     fmt::format("{:+.1f} points", 100 * *fidelity.error_change),
                     fmt::format("{} {}, on the same samples; lower is better", rate->label,
                                 describe_paired_change(fidelity))});
  } else if (fidelity.spectral_distance_db) {
    tiles.push_back(
        {"From the original", format_quantity(fidelity.spectral_distance_db, "dB"),
         fmt::format("between spectra; {} of {} sounds change, on {}",
                     fidelity.changed_count.value_or(0), fidelity.clear_count.value_or(0),
                     fidelity.samples.value_or(unknown_text))});
  } else if (fidelity.agreement) {
    tiles.push_back(
        {"Same as original", format_percent(fidelity.agreement),
         fmt::format("of {} answers{}", format_count(fidelity.answer_count.value_or(0)),
                     fidelity.top1_change ? "; top-1 " + describe_paired_change(fidelity) : "")});
  } else if (const auto metric = headline(record.quality);
             metric && fidelity.quality_change && metric->unit == fraction_unit) {
    tiles.push_back(
        {"Against the original", fmt::format("{:+.1f} points", 100 * *fidelity.quality_change),
         fmt::format("of {}{}; cosine {}", metric->label,
                     record.sides.empty() ? ", on " + fidelity.samples.value_or(unknown_text) : "",
                     format_cosine(fidelity.cosine))});
  } else if (fidelity.embedding_cosine) {
    tiles.push_back({"Same as original", fmt::format("{:.4f}", *fidelity.embedding_cosine),
                     "the embeddings' mean cosine, on " + fidelity.samples.value_or("its inputs")});
  } else if (fidelity.clear_count > 0) {
    const auto changed = static_cast<double>(fidelity.changed_count.value_or(0));
    tiles.push_back({"Same as original",
                     format_percent(1 - changed / static_cast<double>(*fidelity.clear_count)),
                     fmt::format("of {} clear answers, on {}", format_count(*fidelity.clear_count),
                                 fidelity.samples.value_or(unknown_text))});
  } else {
    tiles.push_back({"Cosine to original", format_cosine(fidelity.cosine),
                     fmt::format("largest error {}, on {}", format_error(fidelity.max_error),
                                 fidelity.samples.value_or(unknown_text))});
  }
}

Section optimization_section(const Record& record) {
  Section section{"Optimization", {}, true};
  if (record.optimization.empty()) return section;
  add_steps(record, section);
  add_details(record, section);
  return section;
}

Section search_section(const Record& record) {
  Section section{"Search", {}, true};
  if (!record.search) return section;
  const Search& search = *record.search;
  std::map<std::string, int> counts;
  for (const Candidate& one : search.candidates) ++counts[one.status];
  Texts outcomes;
  for (const auto& [status, count] : counts)
    outcomes.push_back(
        fmt::format("{} {}{}", count, status, count > 1 && status == "finalist" ? "s" : ""));
  section.add(Paragraph{
      fmt::format(
          "It sought the {} {}{}, in {}: {}.{}", search.maximize ? "highest" : "lowest",
          search.objective, search.limits.empty() ? "" : " with " + join(search.limits, " and "),
          format_quantity(search.elapsed_s, "s"), join(outcomes),
          search.out_of_time ? " The budget ran out; the same command goes on from here." : ""),
      search.out_of_time});
  // A search for a quality budget has few candidates, and all of them tell something.
  const bool shows_front = search.winner && !search.quality_budget;
  if (shows_front) {
    section.add(
        Paragraph{"On the Pareto front, where no other is as good in latency, throughput, quality "
                  "and energy at once:"});
    section.add(candidates_table(search.candidates, true));
  }
  add_front_chart(search, section);
  Table all = candidates_table(search.candidates, false);
  if (shows_front) all.folded_title = "All candidates";
  section.add(all);
  return section;
}

}  // namespace headroom
