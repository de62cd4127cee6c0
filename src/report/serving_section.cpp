// A server of language models under each load.
#include "record/serving_load.h"
#include "report/sections.h"

namespace headroom {
namespace {

std::string count_cell(Count count) { return count > 0 ? format_count(*count) : ""; }

Table table_of(const std::vector<ServingLoad>& loads, Row header,
               const std::function<Row(const ServingLoad&)>& cells_of) {
  header.insert(header.begin(), "Load");
  Table table{header, {}};
  for (const ServingLoad& load : loads) {
    Row& row = table.rows.emplace_back(Row{describe_load(load)});
    append(row, collect(cells_of(load), or_blank));
  }
  table.drop_empty_columns(1);
  return table.header.size() > 1 ? table : Table();
}

void add_load_chart(const std::vector<ServingLoad>& loads, const char* label,
                    Number ServingLoad::* latency, Section& section) {
  std::vector<Point> points;
  for (const ServingLoad& load : loads) {
    if (load.*latency && load.output_tokens_per_s)
      points.push_back({*(load.*latency), *load.output_tokens_per_s});
  }
  if (points.size() < 2) return;
  std::ranges::sort(points, {}, &Point::x);
  section.add(Chart{.title = "Output tokens/s of all clients",
                    .x_label = label,
                    .traces = {{Trace::Style::line, points, "between the loads"},
                               {Trace::Style::markers, points, "a load"}},
                    .compact = true});
}

Facts server_facts(const Server& server) {
  Facts facts;
  if (server.highest_rate_per_s)
    facts.add("Highest rate within the limits",
              format_quantity(server.highest_rate_per_s, "requests/s"));
  facts.add("Start-up", or_blank(format_quantity(server.startup_s, "s")));
  facts.add("Memory of its processes", or_blank(format_megabytes(server.memory_mb)));
  facts.add("Requests that it takes at once", count_cell(server.slots));
  facts.add("Context of a request, in tokens", count_cell(server.context_tokens));
  facts.add("Weights", or_blank(format_bytes(server.weight_bytes)));
  return facts;
}

}  // namespace

void add_serving_tiles(const Record& record, std::vector<Tile>& tiles) {
  if (record.serving.empty()) return;
  const ServingLoad& first = record.serving[0];
  const ServingLoad& best =
      *std::ranges::max_element(record.serving, {}, &ServingLoad::output_tokens_per_s);
  tiles.push_back({"Time to first token, p50", format_ms(first.ttft_p50_ms), describe_load(first)});
  tiles.push_back(
      {"Time per output token, p50", format_ms(first.tpot_p50_ms), describe_load(first)});
  tiles.push_back({"Output throughput", format_quantity(best.output_tokens_per_s, "tokens/s"),
                   describe_load(best) + (best.clients == 1 ? "" : ", in all")});
  if (best.energy_per_token_j)
    tiles.push_back(
        {"Energy per output token", format_joules(best.energy_per_token_j), describe_load(best)});
}

Section serving_section(const Record& record) {
  Section section{"Serving", {}, true};
  const std::vector<ServingLoad>& loads = record.serving;
  if (loads.empty()) return section;
  section.add(table_of(loads,
                       {"Tokens/s", "TTFT p50", "p99", "TPOT p50", "p99", "Gap p99", "Whole p50",
                        "Requests", "Failed", "Goodput"},
                       [](const ServingLoad& load) -> Row {
                         return {format_number(load.output_tokens_per_s),
                                 format_ms(load.ttft_p50_ms),
                                 format_ms(load.ttft_p99_ms),
                                 format_ms(load.tpot_p50_ms),
                                 format_ms(load.tpot_p99_ms),
                                 format_ms(load.gap_p99_ms),
                                 format_ms(load.latency_p50_ms),
                                 count_cell(load.requests),
                                 count_cell(load.failed),
                                 format_quantity(load.goodput_per_s, "/s")};
                       }));
  section.add(table_of(loads,
                       {"Prompt", "Cached", "Output", "Reasoning", "Answer p50", "Ended early",
                        "Refused", "Cut off", "Power", "A token", "Bandwidth"},
                       [](const ServingLoad& load) -> Row {
                         const auto tokens = [](Number count) {
                           return count > 0.0 ? format_count(std::llround(*count)) : "";
                         };
                         return {tokens(load.prompt_tokens),
                                 tokens(load.cached_tokens),
                                 tokens(load.output_tokens),
                                 tokens(load.reasoning_tokens),
                                 format_ms(load.answer_p50_ms),
                                 count_cell(load.ended_early),
                                 count_cell(load.refused),
                                 count_cell(load.cut_off),
                                 format_quantity(load.power_w, "W"),
                                 format_joules(load.energy_per_token_j),
                                 format_percent(load.bandwidth_share)};
                       }));
  section.add(Paragraph{
      "TTFT is the time to the first token, from when a request was due. TPOT is a request's mean "
      "time for each later token. A gap lies "
      "between two chunks. Tokens/s are the output tokens of all whole answers over the wall time, "
      "prompts included. Goodput counts the requests a second that meet the limits."});
  add_load_chart(loads, "time per output token, p50, ms", &ServingLoad::tpot_p50_ms, section);
  add_load_chart(loads, "time to first token, p50, ms", &ServingLoad::ttft_p50_ms, section);
  if (record.server) section.add(server_facts(*record.server));
  return section;
}

}  // namespace headroom
