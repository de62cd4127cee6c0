// A section with no elements is left out of the page.
#pragma once

#include "report/page.h"

namespace headroom {

Section answer_section(const Record& record);
Section latency_section(const Record& record);
Section sweep_section(const Record& record);
Section timeline_section(const Record& record);
Section stages_section(const Record& record);
Section quality_section(const Record& record);
Section task_quality_section(const Record& record);
Section outputs_section(const Record& record);
Section ladder_section(const Record& record);
Section gemm_section(const Record& record);
Section bandwidth_section(const Record& record);
Section calls_section(const Record& record);
Section cpu_section(const Record& record);
Section roofline_section(const Record& record);
Section estimates_section(const Record& record);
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
Section isolation_section(const Record& record);
Section nodes_section(const Record& record);
Section node_work_section(const Record& record);
Section events_section(const Record& record);
Section device_section(const Record& record);
Section context_section(const Record& record);
// None if the Record is not a suite's.
std::vector<Section> suite_sections(const Record& record);

void add_probe_answer(const Probe& probe, Section& section);
Tile figure_tile(const Quality& quality, const QualityFigure& figure);
void add_language_tiles(const Record& record, std::vector<Tile>& tiles);
void add_flow_tiles(const Record& record, std::vector<Tile>& tiles);
std::string describe_flow_latency(const Flow& flow);
void add_verdicts(const Record& record, Section& section);
// Nothing for a model that was not optimized.
void add_fidelity_tiles(const Record& record, std::vector<Tile>& tiles);
// As in "-1.5 points (-4.2 to +1.2)".
std::string describe_top1_change(const PairedAnswers& answers);
// Its first rows, with the rest folded away. Nothing if it has none.
void add_long_table(Table table, Section& section);

// As in "ONNXRuntime 1.24.2 on NVIDIA H100 (cuda:0), float16, CUDA graph, batch 1".
std::string describe_setup(const Record& record);
// Kernels' names run to thousands of characters. The Record has them whole.
std::string shortened(const std::string& name, size_t length = 70);
// Of a side or a candidate. Older Records have only top-1.
template <typename Result>
std::optional<QualityFigure> figure_of(const Result& result) {
  if (result.quality || !result.top1) return result.quality;
  return QualityFigure{"top1", "Top-1", *result.top1};
}
// The first figure among them, which names their column and their chart.
template <typename Result>
std::optional<QualityFigure> first_figure(const std::vector<Result>& results) {
  for (const Result& result : results) {
    if (const auto figure = figure_of(result)) return figure;
  }
  return {};
}
std::string axis_title(const QualityFigure& figure);
// On that axis.
double axis_value(const QualityFigure& figure);
// As in "copy in" for "copy_in".
std::string spaced(std::string key);

}  // namespace headroom
