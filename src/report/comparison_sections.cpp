// B against A: the verdict, what differed, and where the time went.
#include "report/sections.h"

namespace headroom {
namespace {

Table change_table(const char* title, const std::vector<Change>& changes) {
  const bool has_calls =
      any_of(changes, [](const Change& one) { return one.a_calls || one.b_calls; });
  Table table{{title, "A", "B", "Change", "B/A"}, {}};
  if (has_calls) table.header.emplace_back("Calls");
  const auto time = [](Number ms) { return ms ? format_ms(ms) : "none"; };
  for (const Change& change : changes) {
    const double difference = change.b_ms.value_or(0) - change.a_ms.value_or(0);
    Row& row = table.rows.emplace_back(
        Row{change.replaced && change.b_name
                ? shortened(change.name, 34) + " → " + shortened(*change.b_name, 34)
                : shortened(change.name),
            time(change.a_ms), time(change.b_ms),
            (difference < 0 ? "-" : "+") + format_ms(std::abs(difference)),
            change.a_ms > 0.0 && change.b_ms ? fmt::format("{:.2f}", *change.b_ms / *change.a_ms)
                                             : ""});
    if (has_calls)
      row.push_back(format_count(change.a_calls.value_or(0)) +
                    (change.a_calls == change.b_calls
                         ? ""
                         : " → " + format_count(change.b_calls.value_or(0))));
  }
  return table;
}

void add_distributions(const std::vector<Side>& sides, Section& section) {
  Chart chart{"Inferences that were done by each latency, %", "ms, up to each one's p99", {}};
  for (const Side& side : sides) {
    Trace trace{Trace::Style::line, {}, side.name};
    for (size_t percent = 0; percent + 1 < side.quantiles_ms.size(); ++percent)
      trace.points.push_back({side.quantiles_ms[percent], static_cast<double>(percent)});
    chart.traces.push_back(std::move(trace));
  }
  if (count_if(sides, [](const Side& side) { return !side.quantiles_ms.empty(); }) > 1)
    section.add(chart);
}

void add_quality_against(const std::vector<Side>& sides, Number Side::* cost, double factor,
                         const char* axis, Section& section) {
  const auto kind = first_headline(sides);
  if (!kind) return;
  Chart chart{axis_title(*kind), axis, {}};
  double most = 0;
  int shown = 0;
  for (const Side& side : sides) {
    Trace& trace = chart.traces.emplace_back(Trace{Trace::Style::markers, {}});
    const auto& metric = side.quality;
    if (!metric || !are_comparable(*metric, *kind) || !(side.*cost)) continue;
    trace = {Trace::Style::markers, {{*(side.*cost) * factor, axis_value(*metric)}}, side.name};
    most = std::max(most, trace.points[0].x);
    ++shown;
  }
  chart.x_range = {0, 1.15 * most};
  if (shown > 1) section.add(chart);
}

// A column that is known for no side is left out.
void add_sides_table(const std::vector<Side>& sides, Section& section) {
  const std::string label = first_headline(sides).value_or(Metric{.label = "Quality"}).label;
  Table table{
      {"", "Runs in", "p50", "Pipeline",
       speech_of(sides.empty() ? std::nullopt : sides[0].pipeline) ? "Speed" : "Pipeline samples/s",
       "Size", "RAM", "GPU memory", "Energy", label, "Same answer",
       label + " change, 95% interval"},
      {}};
  for (const Side& side : sides) {
    if (!side.p50_ms) continue;
    const auto& metric = side.quality;
    const auto& answers = side.answers;
    table.rows.push_back(
        {side.name, side.setup.value_or(""), format_ms(side.p50_ms), latency_cell(side.pipeline),
         throughput_cell(side.pipeline), or_blank(format_bytes(side.size_bytes)),
         or_blank(format_megabytes(side.peak_rss_mb)), or_blank(format_megabytes(side.peak_gpu_mb)),
         format_joules(side.energy_j),
         metric ? format_metric(*metric) + (metric->label == label ? "" : " " + metric->label)
                : unknown_text,
         answers && answers->answer_count
             ? fmt::format("{} of {}", answers->agreeing_count.value_or(0),
                           answers->answer_count.value_or(0))
             : "",
         answers ? describe_paired_change(*answers) : ""});
  }
  table.drop_empty_columns(1);
  if (table.header.size() > 1 && table.header[1] == "Runs in") table.first_figure = 2;
  if (table.rows.size() > 1) section.add(table);
}

}  // namespace

void add_verdicts(const Record& record, Section& section) {
  for (const Comparison& comparison : record.comparisons) {
    std::vector<Tile> tiles = {
        {"Verdict", comparison.verdict,
         fmt::format("B is {}, and A {}", comparison.name,
                     record.sides.empty() ? unknown_text : record.sides[0].name)}};
    if (comparison.ratio && comparison.ratio_ci) {
      tiles.push_back({"B over A", fmt::format("{:.3f}", *comparison.ratio),
                       fmt::format("95% interval {:.3f} to {:.3f}", (*comparison.ratio_ci)[0],
                                   (*comparison.ratio_ci)[1])});
      for (const auto& [side, ms, runs] : {std::tuple("A", comparison.a_ms, comparison.a_runs),
                                           {"B", comparison.b_ms, comparison.b_runs}})
        tiles.push_back(
            {side, format_ms(ms), fmt::format("{}, of {} run(s)", comparison.basis, runs)});
    }
    if (comparison.pipeline_ratio)
      tiles.push_back({"Pipeline, B over A", fmt::format("{:.3f}", *comparison.pipeline_ratio),
                       "from samples to results, and not part of the verdict"});
    section.add(tiles);
    section.add(Paragraph{comparison.reason});
  }
}

Section sides_section(const Record& record) {
  Section section{"Side by side", {}};
  add_sides_table(record.sides, section);
  section.in_summary = !record.optimization.empty() || any_of(record.sides, [](const Side& side) {
    return side.quality || side.energy_j || side.pipeline;
  });
  add_distributions(record.sides, section);
  add_quality_against(record.sides, &Side::p50_ms, 1, "p50 latency, ms", section);
  add_quality_against(record.sides, &Side::energy_j, 1e3, "energy per inference, mJ", section);
  return section;
}

Section changes_section(const Comparison& comparison) {
  Section section{"What changed in " + comparison.name, {}, true};
  Table differences{{"Context", "A", "B"}, {}, 3};
  for (const Difference& one : comparison.differences) {
    // Long ones, such as commands, show from where they part.
    const auto same = static_cast<size_t>(std::ranges::mismatch(one.a, one.b).in1 - one.a.begin());
    const size_t start = same > 40 ? one.a.find_last_of(" /", same) + 1 : 0;
    const auto shown = [&](const std::string& text) {
      return (start > 0 ? "…" : "") + shortened(text.substr(std::min(start, same)), 60);
    };
    differences.rows.push_back({spaced(one.name), shown(one.a), shown(one.b)});
  }
  section.add(differences);
  for (const auto& [title, changes] :
       {std::pair(comparison.per_inference ? "For one inference" : "In all", &comparison.totals),
        {"Test", &comparison.tests},
        {"Stage", &comparison.stages},
        {"Layer", &comparison.layers},
        {"Kernel", &comparison.kernels},
        {"API call", &comparison.api_calls},
        {"Start-up, set aside", &comparison.startup}})
    add_long_table(change_table(title, *changes), section);
  return section;
}

}  // namespace headroom
