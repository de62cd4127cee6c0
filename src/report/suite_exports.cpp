#include <fmt/format.h>

#include "base/text.h"
#include "report/page.h"
#include "report/suite_gain.h"

namespace headroom {
namespace {

// On one line, and in valid UTF-8.
std::string exported_text(const std::string& text) {
  return one_line(Json::parse(dump_json(text)).get<std::string>());
}

// A spreadsheet would take some texts for formulas.
std::string csv_text(const Text& value) {
  if (!value) return "";
  std::string text = exported_text(*value);
  if (trim(text).find_first_of("=+-@") == 0) text.insert(0, "'");
  return '"' + replace_all(text, "\"", "\"\"") + '"';
}

std::string csv_number(Number value) { return value ? fmt::format("{}", *value) : ""; }

std::vector<std::pair<const char*, Number>> exported_figures(const SuiteRow& row,
                                                             const Record& suite) {
  const PipelineTiming pipeline = row.pipeline.value_or(PipelineTiming());
  const Gain gain = gain_of(row, suite.suite).value_or(Gain());
  const auto speech = speech_of(row.pipeline);
  return {{"p50_ms", row.p50_ms},
          {"p99_ms", row.p99_ms},
          {"samples_per_s", row.samples_per_s},
          {"peak_rss_mb", row.peak_rss_mb},
          {"peak_gpu_mb", row.peak_gpu_mb},
          {"energy_j", row.energy_j},
          {"quality", row.quality ? row.quality->value : Number()},
          {"baseline_p50_ms", row.baseline_p50_ms},
          {"baseline_ratio", row.baseline_ratio},
          {"baseline_quality", row.baseline_quality},
          {"pipeline_p50_ms", pipeline.p50_ms},
          {"pipeline_mean_ms", pipeline.mean_ms},
          {"pipeline_p99_ms", pipeline.p99_ms},
          {"pipeline_samples_per_s", pipeline.samples_per_s},
          {"cosine", row.cosine},
          {"pipeline_speedup", gain.pipeline_speedup},
          {"graph_speedup", gain.graph_speedup},
          {"energy_ratio", gain.energy_ratio},
          {"rss_ratio", gain.rss_ratio},
          {"gpu_memory_ratio", gain.gpu_memory_ratio},
          {"reference_quality", gain.reference_quality},
          {"rtfx", speech ? speech->rtfx : Number()}};
}

std::vector<std::pair<const char*, Text>> exported_texts(const SuiteRow& row) {
  return {{"group", row.group},
          {"name", row.name},
          {"target", row.target},
          {"mode", row.mode},
          {"status", row.status},
          {"reason", row.reason},
          {"resumed", row.resumed ? "true" : "false"},
          {"weights", row.weights},
          {"setup", row.setup},
          {"result", row.result},
          {"quality_key", row.quality ? row.quality->key : Text()}};
}

std::string attribute(const std::string& text) {
  return '"' + escape_html(exported_text(text)) + '"';
}

std::string test_case(const SuiteRow& row, const Record& suite) {
  const std::string place = place_of(row);
  std::string xml = fmt::format("    <testcase classname={} name={}>\n", attribute(row.group),
                                attribute(row.name + (place.empty() ? "" : " on " + place)));
  if (row.status != "done") {
    const char* element = row.status == "missed" || row.status == "invalid" ? "failure"
                          : row.status == "skipped"                         ? "skipped"
                                                                            : "error";
    xml += fmt::format("      <{} message={}/>\n", element,
                       attribute(row.reason.value_or(row.status)));
  }
  Texts figures;
  for (const auto& [name, value] : exported_figures(row, suite)) {
    if (value) figures.push_back(fmt::format("{}={}", name, *value));
  }
  if (!figures.empty())
    xml += fmt::format("      <system-out>{}</system-out>\n", join(figures, " "));
  return xml + "    </testcase>\n";
}

}  // namespace

std::string render_csv(const Record& suite) {
  Texts cells;
  for (const auto& [name, value] : exported_texts({})) cells.emplace_back(name);
  for (const auto& [name, value] : exported_figures({}, suite)) cells.emplace_back(name);
  cells.emplace_back("reference");
  std::string csv = join(cells, ",") + "\r\n";
  for (const SuiteRow& row : suite.suite) {
    cells.clear();
    for (const auto& [name, value] : exported_texts(row)) cells.push_back(csv_text(value));
    for (const auto& [name, value] : exported_figures(row, suite))
      cells.push_back(csv_number(value));
    cells.push_back(csv_text(row.reference));
    csv += join(cells, ",") + "\r\n";
  }
  return csv;
}

std::string render_junit(const Record& suite) {
  const auto count = [&](const char* status) {
    return std::ranges::count(suite.suite, status, &SuiteRow::status);
  };
  std::string xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name={} tests=\"{}\" "
      "failures=\"{}\" errors=\"{}\" skipped=\"{}\">\n",
      attribute(suite.name), suite.suite.size(), count("missed") + count("invalid"),
      count("failed") + count("untried"), count("skipped"));
  for (const SuiteRow& row : suite.suite) xml += test_case(row, suite);
  return xml + "  </testsuite>\n</testsuites>\n";
}

}  // namespace headroom
