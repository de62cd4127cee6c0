// How a suite's rows ended, and then a section for each group.
#include <algorithm>
#include <map>

#include "report/sections.h"
#include "report/suite_gain.h"

namespace headroom {
namespace {

using SuiteRows = std::vector<SuiteRow>;

std::string parameters_cell(int64_t count) {
  const auto value = static_cast<double>(count);
  return value >= 1e9 ? format_quantity(value / 1e9, "B") : format_quantity(value / 1e6, "M");
}

std::string change_cell(Number ratio) {
  return ratio ? fmt::format("{:+.1f}%", 100 * (*ratio - 1)) : "";
}

// A family's table has only the columns that say something of it.
void add_filled_columns(Table table, Section& section) {
  table.drop_empty_columns(table.first_figure);
  for (Row& row : table.rows) std::ranges::replace(row, "", "-");
  section.add(std::move(table));
}

Table suite_figures_table(const SuiteRows& rows) {
  Table table{
      {"Model", "Weights", "Parameters", "p50", "p99", "Per second", "Pipeline",
       "Pipeline per second", "Quality", "Peak RAM", "Peak GPU", "Energy", "p50 to baseline"},
      {},
      2};
  for (const SuiteRow& row : rows) {
    table.rows.push_back({row.name, was_measured(row) ? row.weights.value_or("") : row.status,
                          row.parameter_count ? parameters_cell(*row.parameter_count) : "",
                          or_blank(format_ms(row.p50_ms)), or_blank(format_ms(row.p99_ms)),
                          or_blank(format_number(row.samples_per_s)), latency_cell(row.pipeline),
                          throughput_cell(row.pipeline),
                          row.quality ? row.quality->label + " " + format_metric(*row.quality) : "",
                          or_blank(format_megabytes(row.peak_rss_mb)),
                          or_blank(format_megabytes(row.peak_gpu_mb)),
                          or_blank(format_joules(row.energy_j)), change_cell(row.baseline_ratio)});
  }
  return table;
}

Table suite_stages_table(const SuiteRows& rows) {
  // In the order in which they run, though not every row has all of them.
  Texts stages;
  for (const SuiteRow& row : rows) {
    ptrdiff_t next = 0;
    for (const auto& [name, mean_ms] : row.stage_ms) {
      auto at = std::ranges::find(stages, name);
      if (at == stages.end()) at = stages.insert(stages.begin() + next, name);
      next = at - stages.begin() + 1;
    }
  }
  Table table{{"Mean of each stage"}, {}};
  std::ranges::transform(stages, std::back_inserter(table.header), spaced);
  for (const SuiteRow& row : rows) {
    if (row.stage_ms.empty()) continue;
    Row& cells = table.rows.emplace_back(table.header.size());
    cells[0] = row.name;
    for (const auto& [name, mean_ms] : row.stage_ms)
      cells[1 + index_in(stages, name)] = format_ms(mean_ms);
  }
  return table;
}

Table suite_tokens_table(const SuiteRows& rows) {
  Table table{{"Model", "Test", "Tokens/s", "First token", "p99 between", "Energy a token",
               "Of the bandwidth"},
              {},
              2};
  for (const SuiteRow& row : rows) {
    for (const LlmResult& result : row.llm) {
      table.rows.push_back({row.name, result.test, format_number(result.tokens_per_s),
                            or_blank(format_ms(result.first_token_ms)),
                            or_blank(format_ms(result.between_tokens_p99_ms)),
                            or_blank(format_joules(result.energy_per_token_j)),
                            or_blank(format_percent(result.bandwidth_share))});
    }
  }
  return table;
}

Section group_section(const SuiteRows& rows) {
  Section section{rows[0].group, {}, true};
  add_filled_columns(suite_figures_table(rows), section);
  add_filled_columns(suite_tokens_table(rows), section);
  add_filled_columns(suite_stages_table(rows), section);
  for (const SuiteRow& row : rows) {
    if (!row.reason) continue;
    const char* verdict = row.status == "skipped"   ? "was skipped: "
                          : row.status == "failed"  ? "failed: "
                          : row.status == "invalid" ? "is invalid. "
                                                    : "";
    section.add(
        Paragraph{fmt::format("{} {}{}", row.name, verdict, *row.reason), row.status != "skipped"});
  }
  std::map<std::string, Texts> restricted;
  std::vector<Picture> pictures;
  for (const SuiteRow& row : rows) {
    if (row.licence_restriction) restricted[*row.licence_restriction].push_back(row.name);
    if (row.picture) pictures.push_back({row.name, row.picture->caption, row.picture->jpeg_base64});
  }
  for (const auto& [restriction, names] : restricted)
    section.add(Paragraph{join(names) + ": " + restriction});
  section.add(pictures);
  return section;
}

Section overview_section(const SuiteRows& rows) {
  const auto count = [&](const char* status) {
    return std::ranges::count(rows, status, &SuiteRow::status);
  };
  const auto resumed = std::ranges::count(rows, true, &SuiteRow::resumed);
  std::vector<Tile> tiles = {
      {"Measured", fmt::format("{} of {}", count("done") + count("missed"), rows.size()),
       resumed > 0 ? fmt::format("{} of them in an earlier run", resumed) : ""}};
  for (const auto& [status, label] : {std::pair("missed", "Missed a limit"),
                                      {"invalid", "Invalid"},
                                      {"skipped", "Skipped"},
                                      {"failed", "Failed"},
                                      {"untried", "Untried"}}) {
    if (count(status) > 0) tiles.push_back({label, format_count(count(status)), ""});
  }
  Section section{"", {tiles}, true};
  if (contains(rows, "stand-in", &SuiteRow::weights)) {
    section.add(Paragraph{
        "A stand-in is a shrunken copy with random weights. Its figures say nothing of the model.",
        true});
  }
  section.add(
      Paragraph{"Latency and energy are of one inference of the main graph, of one whole picture "
                "or of one token. The pipeline runs from decoded samples to results. Each row's "
                "own report has its findings."});
  return section;
}

std::string speedup_cell(Number factor) { return factor ? format_number(factor) + " times" : ""; }

// The table is in the summary, and the chart has a section of its own so that it is not.
void add_gain_sections(const SuiteRows& rows, std::vector<Section>& sections) {
  Table table{{"Model", "Against", "Pipeline", "Graph", "Energy", "Peak RAM", "Peak GPU", "Quality",
               "Cosine to original"},
              {},
              2};
  Bars bars{{{"each one's reference", 1, speedup_cell(1), "", true}},
            "How many times as fast the whole pipeline is"};
  constexpr double most_noise = 0.1;
  Texts noisy;
  for (const SuiteRow& row : rows) {
    const bool is_paired = row.reference || contains(rows, Text(row.name), &SuiteRow::reference);
    if (is_paired && row.p50_noise > most_noise && !contains(noisy, row.name))
      noisy.push_back(row.name);
    const std::optional<Gain> gain = gain_of(row, rows);
    if (!gain) continue;
    std::string quality;
    if (gain->reference_quality)
      quality = fmt::format("{} {} → {}", row.quality->label,
                            format_metric(*row.quality, *gain->reference_quality),
                            format_metric(*row.quality));
    const Row& cells = table.rows.emplace_back(
        Row{row.name + (place_of(row).empty() ? "" : " on " + place_of(row)), *row.reference,
            speedup_cell(gain->pipeline_speedup), speedup_cell(gain->graph_speedup),
            change_cell(gain->energy_ratio), change_cell(gain->rss_ratio),
            change_cell(gain->gpu_memory_ratio), quality, or_blank(format_cosine(row.cosine))});
    if (!gain->pipeline_speedup) continue;
    Texts others;
    for (size_t i = table.first_figure + 1; i < cells.size(); ++i) {
      if (!cells[i].empty()) others.push_back(table.header[i] + ": " + cells[i]);
    }
    bars.bars.push_back({cells[0], *gain->pipeline_speedup, cells[2], join(others, "; ")});
  }
  if (table.rows.empty()) return;
  Section& gains = sections.emplace_back(Section{"Gains", {}, true});
  add_filled_columns(table, gains);
  gains.add(
      Paragraph{"The pipeline and the graph are so many times as fast as the reference's. "
                "Energy and memory are changes from the reference's."});
  if (!noisy.empty()) {
    gains.add(
        Paragraph{fmt::format("These rows' times are not known to within {:.0f}%, and so neither "
                              "are the gains: {}. Measure longer, or on a quieter machine.",
                              100 * most_noise, join(noisy)),
                  true});
  }
  if (bars.bars.size() > 1) sections.push_back({"Speed-ups", {bars}});
}

// The comparison that a fleet is for: a line for each row, and a column for each place.
void add_fleet_table(const SuiteRows& rows, Section& section) {
  Table table{{"p50"}, {}};
  for (const SuiteRow& row : rows) {
    if (std::find(table.header.begin() + 1, table.header.end(), place_of(row)) ==
        table.header.end())
      table.header.push_back(place_of(row));
  }
  if (table.header.size() < 3) return;
  const bool has_groups = rows.front().group != rows.back().group;
  for (const SuiteRow& row : rows) {
    const std::string name = (has_groups ? row.group + ", " : "") + row.name;
    if (table.rows.empty() || table.rows.back()[0] != name)
      table.rows.emplace_back(table.header.size(), "-")[0] = name;
    const auto column = std::find(table.header.begin() + 1, table.header.end(), place_of(row)) -
                        table.header.begin();
    table.rows.back()[column] = was_measured(row) ? or_blank(format_ms(row.p50_ms)) +
                                                        (row.status == "missed" ? " (missed)" : "")
                                                  : row.status;
  }
  section.add(std::move(table));
}

Section setups_section(const SuiteRows& rows) {
  Table table{{"Group", "Model", "Measured with", "Its own result", "When"}, {}, 4};
  for (const SuiteRow& row : rows) {
    if (row.setup || row.result)
      table.rows.push_back({row.group, row.name, row.setup.value_or(""), row.result.value_or(""),
                            row.resumed ? "earlier" : ""});
  }
  Section section{"Setups", {}};
  add_filled_columns(table, section);
  return section;
}

}  // namespace

std::vector<Section> suite_sections(const Record& record) {
  if (record.suite.empty()) return {};
  std::vector<SuiteRows> groups;
  SuiteRows placed = record.suite;
  for (SuiteRow& row : placed) {
    if (!place_of(row).empty()) row.name += " on " + place_of(row);
    auto* group = find_in(groups, row.group, [](const SuiteRows& rows) { return rows[0].group; });
    (group == nullptr ? groups.emplace_back() : *group).push_back(row);
  }
  std::vector<Section> sections = {overview_section(record.suite)};
  add_fleet_table(record.suite, sections[0]);
  add_gain_sections(record.suite, sections);
  std::ranges::transform(groups, std::back_inserter(sections), group_section);
  sections.push_back(setups_section(placed));
  return sections;
}

}  // namespace headroom
