// The summary that `vllm bench serve` and its forerunner benchmark_serving.py print.
#include "analysis/logs/cells.h"
#include "analysis/logs/readers.h"
#include "base/text.h"

namespace headroom {

void read_vllm_bench(Log& log) {
  static const std::map<std::string, Count ServingLoad::*> counts = {
      {"Successful requests", &ServingLoad::requests},
      {"Failed requests", &ServingLoad::failed},
      {"Maximum request concurrency", &ServingLoad::clients}};
  static const std::map<std::string, Number ServingLoad::*> figures = {
      {"Benchmark duration (s)", &ServingLoad::duration_s},
      {"Request throughput (req/s)", &ServingLoad::requests_per_s},
      {"Output token throughput (tok/s)", &ServingLoad::output_tokens_per_s},
      {"Median TTFT (ms)", &ServingLoad::ttft_p50_ms},
      {"P99 TTFT (ms)", &ServingLoad::ttft_p99_ms},
      {"Median TPOT (ms)", &ServingLoad::tpot_p50_ms},
      {"P99 TPOT (ms)", &ServingLoad::tpot_p99_ms}};
  std::vector<ServingLoad> loads;
  // The same title stands before the run too, as one of its settings.
  bool in_summary = false;
  for (Line& line : log.lines) {
    if (contains(line.text, "Serving Benchmark Result")) in_summary = false;
    const size_t colon = line.text.substr(0, 64).find(':');
    if (line.taken || colon == std::string::npos) continue;
    const std::string title = squeezed(line.text.substr(0, colon));
    const std::string_view value = trim(std::string_view(line.text).substr(colon + 1));
    if (title == "Successful requests") loads.emplace_back();
    in_summary |= title == "Successful requests";
    if (!in_summary || !(counts.contains(title) || figures.contains(title))) continue;
    log.attempt(line, [&] {
      if (counts.contains(title)) {
        loads.back().*counts.at(title) = need_count(value);
        return;
      }
      // Every figure has two decimals.
      if (log.may_be_cut(line) && (value.size() < 3 || value[value.size() - 3] != '.'))
        throw BadRow("it is cut short");
      loads.back().*figures.at(title) = need_figure(value, '.');
    });
  }
  for (ServingLoad& load : loads) {
    if (load.requests) *load.requests += load.failed.value_or(0);
  }
  if (!loads.empty()) log.begin("vllm bench").record.serving = std::move(loads);
}

}  // namespace headroom
