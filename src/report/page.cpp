#include <algorithm>

#include "report/sections.h"

namespace headroom {
namespace {

bool shows_nothing(const Table& table) { return table.rows.empty(); }
bool shows_nothing(const Facts& facts) { return facts.entries.empty(); }
bool shows_nothing(const Bars& bars) { return bars.bars.empty(); }
bool shows_nothing(const auto& element) {
  if constexpr (requires { element.empty(); }) return element.empty();
  return false;
}

}  // namespace

void Table::drop_empty_columns(size_t first) {
  for (size_t column = header.size(); column-- > first;) {
    if (!all_of(rows, [&](const Row& row) { return row[column].empty(); })) continue;
    header.erase(header.begin() + static_cast<ptrdiff_t>(column));
    for (Row& row : rows) row.erase(row.begin() + static_cast<ptrdiff_t>(column));
  }
}

void Section::add(Element element) {
  if (!std::visit([](const auto& part) { return shows_nothing(part); }, element))
    elements.push_back(std::move(element));
}

std::string spaced(std::string key) {
  std::ranges::replace(key, '_', ' ');
  return key;
}

Page make_page(const Record& record) {
  Page page{record.name, describe_setup(record), "", {}};
  if (record.context) {
    const bool was_measured = record.kind != "import" && record.kind != "estimate" &&
                              record.kind != "comparison" && record.kind != "optimization" &&
                              record.kind != "predictions";
    page.footer = (was_measured ? "Measured by Headroom " : "Written by Headroom ") +
                  record.context->headroom_version + " at " + record.context->started_at + ".";
  }
  page.sections = {answer_section(record), isolation_section(record), sides_section(record)};
  for (Section& section : suite_sections(record)) page.sections.push_back(std::move(section));
  for (const Comparison& comparison : record.comparisons) {
    page.sections.push_back(divergence_section(comparison));
    page.sections.push_back(changes_section(comparison));
  }
  for (const auto make :
       {prediction_section, serving_section,      streams_section,   nodes_section,
        node_work_section,  events_section,       language_section,  outputs_section,
        search_section,     optimization_section, estimates_section, latency_section,
        sweep_section,      roofline_section,     layers_section,    kernels_section,
        cutlass_section,    llm_section,          ladder_section,    gemm_section,
        bandwidth_section,  calls_section,        cpu_section,       tegrastats_section,
        timeline_section,   stages_section,       quality_section,   transcripts_section,
        device_section,     sources_section,      context_section})
    page.sections.push_back(make(record));
  std::erase_if(page.sections, [](const Section& section) { return section.elements.empty(); });
  return page;
}

}  // namespace headroom
