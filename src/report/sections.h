// A section with no elements is left out of the page.
#pragma once

#include <fmt/format.h>

#include "base/text.h"
#include "record/units.h"
#include "report/page.h"

namespace headroom {

Section answer_section(const Record& record);
Section latency_section(const Record& record);
Section sweep_section(const Record& record);
Section timeline_section(const Record& record);
Section stages_section(const Record& record);
Section quality_section(const Record& record);
Section transcripts_section(const Record& record);
Section outputs_section(const Record& record);
Section ladder_section(const Record& record);
Section gemm_section(const Record& record);
Section bandwidth_section(const Record& record);
Section calls_section(const Record& record);
Section cpu_section(const Record& record);
Section roofline_section(const Record& record);
Section estimates_section(const Record& record);
Section prediction_section(const Record& record);
Section serving_section(const Record& record);
Section streams_section(const Record& record);
Section layers_section(const Record& record);
Section kernels_section(const Record& record);
Section cutlass_section(const Record& record);
Section llm_section(const Record& record);
Section language_section(const Record& record);
Section tegrastats_section(const Record& record);
Section sources_section(const Record& record);
Section sides_section(const Record& record);
Section changes_section(const Comparison& comparison);
Section optimization_section(const Record& record);
Section search_section(const Record& record);
Section divergence_section(const Comparison& comparison);
// The search must have a quality budget.
void add_budget_verdict(const Search& search, Section& section);
// Returns a text such as "0.4% (-1.1 to 1.9)", or an empty one for no drop.
std::string format_drop(Number drop, const Interval& interval);
Section isolation_section(const Record& record);
Section nodes_section(const Record& record);
Section node_work_section(const Record& record);
Section events_section(const Record& record);
Section device_section(const Record& record);
Section context_section(const Record& record);
// Returns no section unless the Record is a suite's.
std::vector<Section> suite_sections(const Record& record);

std::string describe_work(const ModelWork& work);
// Adds the roofline's chart, and the table of the costliest layers.
void add_roofline_details(const Roofline& line, const ModelWork& work, Section& section);
void add_serving_tiles(const Record& record, std::vector<Tile>& tiles);
void add_probe_answer(const Probe& probe, Section& section);
void add_headline_tile(const Record& record, std::vector<Tile>& tiles);
void add_language_tiles(const Record& record, std::vector<Tile>& tiles);
void add_speech_tiles(const Speech& speech, std::vector<Tile>& tiles);
void add_flow_tiles(const Record& record, std::vector<Tile>& tiles);
std::string describe_flow_latency(const Flow& flow);
void add_verdicts(const Record& record, Section& section);
// Adds no tile for a model that was not optimized.
void add_fidelity_tiles(const Record& record, std::vector<Tile>& tiles);
std::string format_cosine(Number cosine);
// Returns a text such as "-1.5 points (-4.2 to +1.2)".
std::string describe_paired_change(const PairedAnswers& answers);
// Adds the table's first rows, and the rest folded away.
void add_long_table(Table table, Section& section);

// Returns a line such as "ONNXRuntime 1.24.2 on NVIDIA H100 (cuda:0), float16, batch 1".
std::string describe_setup(const Record& record);
// Returns the start of a name, since a kernel's may run to thousands of characters.
std::string shortened(const std::string& name, size_t length = 70);
// Returns the first headline among sides or candidates, which names their column and their chart.
template <typename Result>
std::optional<Metric> first_headline(const std::vector<Result>& results) {
  for (const Result& result : results) {
    if (result.quality) return result.quality;
  }
  return {};
}
std::string axis_title(const Metric& metric);
// Returns the metric's value in the unit of that title.
double axis_value(const Metric& metric);
inline std::string batches_text(int64_t count) {
  return format_count(count) + (count == 1 ? " batch" : " batches");
}
// These return "" where no pipeline was timed.
std::string latency_cell(const std::optional<PipelineTiming>& pipeline);
std::string throughput_cell(const std::optional<PipelineTiming>& pipeline);
// Returns "copy in" for "copy_in".
std::string spaced(std::string key);
// Returns the text, or "" if it only says that a figure is unknown.
inline std::string or_blank(const std::string& text) { return text == unknown_text ? "" : text; }

}  // namespace headroom
