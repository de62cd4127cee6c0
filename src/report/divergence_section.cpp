// Where two models part, layer by layer.
#include "report/sections.h"

namespace headroom {
namespace {

constexpr std::ptrdiff_t neighbours = 2;
// The chart's scale is logarithmic, and FP32's own rounding is about this large.
constexpr double least_charted_error = 1e-7;

std::string format_share(Number error) {
  return error ? fmt::format("{:.3g}%", 100 * *error) : unknown_text;
}

Table layers_table(std::span<const LayerDifference> layers) {
  Table table{{"Layer", "Type", "Relative error", "Largest error", "NaN or infinite"}, {}, 2};
  for (const LayerDifference& layer : layers) {
    table.rows.push_back({shortened(layer.name), layer.type, format_share(layer.relative_error),
                          fmt::format("{:.3g}", layer.max_error.value_or(0)),
                          layer.non_finite_count > 0 ? format_count(layer.non_finite_count) : ""});
  }
  table.drop_empty_columns(table.first_figure);
  return table;
}

std::string describe_parting(const Divergence& divergence) {
  const std::string outputs =
      fmt::format("On the worst batch of {}, the outputs differ by {}.",
                  divergence.samples.value_or("the inputs"), format_share(divergence.output_error));
  if (!divergence.first_layer) return outputs + " No layer stands out as the cause.";
  if (!divergence.is_in_fusion)
    return fmt::format("The two part at {}. {}", *divergence.first_layer, outputs);
  return fmt::format(
      "The two part where a runtime fuses {} with its neighbours. {} The error vanishes when every "
      "layer is shown, as below.",
      *divergence.first_layer, outputs);
}

}  // namespace

Section divergence_section(const Comparison& comparison) {
  Section section{"Layer by layer, in " + comparison.name, {}, true};
  if (!comparison.divergence) return section;
  const Divergence& divergence = *comparison.divergence;
  if (divergence.unknown_reason) {
    section.add(Paragraph{
        fmt::format("The layers could not be compared: {}.", *divergence.unknown_reason)});
    return section;
  }
  section.add(Paragraph{describe_parting(divergence)});
  const auto& layers = divergence.layers;
  Chart chart{
      "Relative error against A", "Layer, in the order of the graph", {{Trace::Style::line, {}}}};
  chart.y_is_log10 = true;
  for (size_t i = 0; i < layers.size(); ++i) {
    const auto place = static_cast<double>(i + 1);
    const double error = layers[i].non_finite_count > 0 ? 1 : layers[i].relative_error.value_or(0);
    chart.traces[0].points.push_back({place, std::log10(std::max(error, least_charted_error))});
    if (layers[i].name != divergence.first_layer || !chart.marks.empty()) continue;
    chart.marks.push_back({"they part", place, place});
    const auto at = static_cast<std::ptrdiff_t>(i);
    section.add(layers_table({layers.begin() + std::max<std::ptrdiff_t>(0, at - neighbours),
                              layers.begin() + std::min(std::ssize(layers), at + neighbours + 1)}));
  }
  if (layers.size() > 1) section.add(chart);
  Table all = layers_table(layers);
  all.folded_title = "All layers";
  section.add(all);
  return section;
}

}  // namespace headroom
