// What only other tools' logs hold, and how well they could be read.
#include "record/activities.h"
#include "record/peak_share.h"
#include "report/sections.h"

namespace headroom {

Section cutlass_section(const Record& record) {
  Section section{"Matrix products", {}, true};
  std::vector<ProfiledGemm> results = record.gemms;
  std::ranges::stable_sort(results, std::greater(), &ProfiledGemm::tops);
  Table table{{"Kernel", "Problem", "Precision", "Result", "Time", "TOPS", "Of its peak"}, {}, 4};
  for (const ProfiledGemm& result : results) {
    const Number peak = peak_for(result, record);
    table.rows.push_back({shortened(result.name), result.shape, peak_name(result),
                          result.disposition.value_or(""), format_ms(result.time_ms),
                          format_number(result.tops),
                          peak ? format_percent(result.tops / *peak) : unknown_text});
  }
  add_long_table(std::move(table), section);
  return section;
}

Section llm_section(const Record& record) {
  Section section{"Language models", {}, true};
  if (record.language_model) return section;
  const bool settings_differ = any_of(record.llm, [&](const LlmResult& one) {
    return one.settings != record.llm[0].settings || one.gpu_layers != record.llm[0].gpu_layers;
  });
  Table table{{"Model", "Backend", "Test", "Tokens/s", "±", "Of the bandwidth"}, {}, 3};
  for (const LlmResult& result : record.llm) {
    const Number share = bandwidth_share(result, record);
    const std::string settings =
        (result.gpu_layers ? fmt::format(" ngl={} ", *result.gpu_layers) : " ") + result.settings;
    table.rows.push_back(
        {result.model, result.backend.value_or("") + (settings_differ ? settings : ""), result.test,
         format_number(result.tokens_per_s), or_blank(format_number(result.deviation_per_s)),
         share && *share <= 1 ? format_percent(share) : ""});
  }
  section.add(table);
  return section;
}

Section streams_section(const Record& record) {
  Section section{"Frames a second", {}, true};
  Table table{{"Stream", "Median", "Lowest", "Highest", "Readings"}, {}};
  for (const StreamRate& stream : record.imported.value_or(Import()).streams) {
    table.rows.push_back({std::to_string(table.rows.size()), format_number(stream.median_fps),
                          format_number(stream.min_fps), format_number(stream.max_fps),
                          format_count(stream.count)});
  }
  section.add(table);
  return section;
}

Section tegrastats_section(const Record& record) {
  Section section{"tegrastats", {}, true};
  if (!record.tegrastats) return section;
  const Tegrastats& log = *record.tegrastats;
  const TelemetrySummary medians = record.telemetry.value_or(TelemetrySummary());
  Facts facts{{{"Samples", format_count(log.sample_count) +
                               (log.has_timestamps ? "" : ", taken to be a second apart")},
               {"RAM", fmt::format("{:.0f} MiB at first and {:.0f} at most, of {:.0f}",
                                   log.ram_first_mib, log.ram_max_mib, log.ram_total_mib)},
               {"GPU load", log.max_gpu_load_percent
                                ? fmt::format("median {}, at most {}",
                                              format_quantity(medians.gpu_load_percent, "%"),
                                              format_quantity(log.max_gpu_load_percent, "%"))
                                : "not in the log"},
               {"Busiest core", "median " + format_quantity(log.busiest_core_percent, "%")},
               {"Highest temperature", format_quantity(medians.max_temperature_c, "°C")}}};
  // jtop logs no sizes of memory.
  if (log.ram_total_mib <= 0) {
    facts.entries.erase(facts.entries.begin() + 1);
    section.title = "jtop";
  }
  section.add(facts);
  Table rails{{"Rail", "Mean", "Highest"}, {}};
  for (const Rail& rail : log.rails)
    rails.rows.push_back(
        {rail.name, format_quantity(rail.mean_w, "W"), format_quantity(rail.max_w, "W")});
  section.add(rails);
  return section;
}

Section sources_section(const Record& record) {
  Section section{"Logs", {}};
  if (!record.imported) return section;
  Table files{{"File", "Read as"}, {}, 2};
  for (const LogFile& file : record.imported->files)
    files.rows.push_back({file.file, join(file.formats)});
  section.add(files);
  Table runs{{"Run", "Command", "p50", "Kernels", "API calls", "Layers"}, {}, 2};
  const auto time = [](double ms) { return ms > 0 ? format_ms(ms) : ""; };
  for (const Run& run : record.runs) {
    if (std::ssize(runs.rows) == record.imported->run_count) break;
    runs.rows.push_back({std::to_string(runs.rows.size() + 1), shortened(run.label.value_or("")),
                         time(run.timing ? run.timing->p50_ms.value_or(0) : 0),
                         time(total_ms(run.kernels)), time(total_ms(run.api_calls)),
                         time(total_ms(run.layers))});
  }
  if (runs.rows.size() > 1) section.add(runs);
  Table unread{{"Not read", "Why", "Text"}, {}, 3};
  for (const UnreadRow& row : record.imported->unread_rows)
    unread.rows.push_back(
        {fmt::format("{}:{}", row.file, row.line), row.reason, shortened(row.text)});
  section.add(unread);
  section.in_summary = runs.rows.size() > 1 || !unread.rows.empty();
  return section;
}

}  // namespace headroom
