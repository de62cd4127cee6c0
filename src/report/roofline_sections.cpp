// A model under a device's ceiling.
#include <cmath>

#include "report/sections.h"

namespace headroom {
namespace {

void add_chart(const Roofline& line, const ModelWork& work, Section& section) {
  if (!(line.tops > 0.0 && line.bandwidth_gb_per_s > 0.0)) return;
  const double ridge = std::log10(*line.tops * 1e3 / *line.bandwidth_gb_per_s);
  Trace layers{Trace::Style::markers, {}, "the costliest layers"};
  double left = ridge - 1;
  double right = ridge + 1;
  const bool are_measured = !line.layers.empty() && line.layers[0].measured_ms;
  for (const RooflineLayer& layer : line.layers) {
    const double ms = are_measured ? layer.measured_ms.value_or(0) : layer.roof_ms;
    if (layer.operations <= 0 || layer.bytes <= 0 || ms <= 0) continue;
    layers.points.push_back(
        {std::log10(layer.operations / layer.bytes), std::log10(layer.operations / ms / 1e9)});
    left = std::min(left, layers.points.back().x - 0.2);
    right = std::max(right, layers.points.back().x + 0.2);
  }
  if (!are_measured) layers.label += ", at their best";
  Chart chart{"TOPS under the roofline", "operations for each byte", {{}, layers}};
  if (line.measured_ms > 0.0 && work.operations > 0 && work.bytes > 0) {
    const double x = std::log10(work.operations / work.bytes);
    chart.traces.push_back({Trace::Style::markers,
                            {{x, std::log10(work.operations / *line.measured_ms / 1e9)}},
                            "the model"});
    std::tie(left, right) = std::pair(std::min(left, x - 0.2), std::max(right, x + 0.2));
  }
  const double top = std::log10(*line.tops);
  chart.traces[0] = {Trace::Style::line,
                     {{left, top - (ridge - left)}, {ridge, top}, {right, top}},
                     "the ceiling"};
  chart.x_is_log10 = chart.y_is_log10 = true;
  section.add(chart);
}

void add_layers(const Roofline& line, Section& section) {
  Table table{{"Layer", "Bound by", "G operations", "Bytes", "Roofline", "Measured"},
              {},
              2,
              "The costliest layers on " + line.device + ", with their tensors coming from memory"};
  for (const RooflineLayer& layer : line.layers) {
    table.rows.push_back({shortened(layer.name), layer.limit, format_number(layer.operations / 1e9),
                          format_bytes(layer.bytes), format_ms(layer.roof_ms),
                          or_blank(format_ms(layer.measured_ms))});
  }
  section.add(table);
}

}  // namespace

std::string describe_work(const ModelWork& work) {
  const bool is_large = work.multiply_adds >= 1e8;
  std::string text = fmt::format(
      "An inference at batch {} is {} {} multiply-adds, with {} of weights. The count covers "
      "{:.0f}% of the {} nodes",
      work.batch, format_number(work.multiply_adds / (is_large ? 1e9 : 1e6)), is_large ? "G" : "M",
      format_bytes(work.weight_bytes), std::floor(100 * work.counted_share),
      format_count(work.node_count));
  return text + (work.counted_share < 1 ? fmt::format(", so it is too low: it stops at {}.",
                                                      join(work.uncounted_types))
                                        : ".");
}

void add_roofline_details(const Roofline& line, const ModelWork& work, Section& section) {
  add_chart(line, work, section);
  add_layers(line, section);
}

Section roofline_section(const Record& record) {
  Section section{"Roofline", {}};
  if (!record.work || (!record.timing && !record.roofline)) return section;
  section.add(Paragraph{describe_work(*record.work)});
  if (!record.roofline) {
    section.add(
        Paragraph{"This device's ceiling is unknown. `headroom probe` measures it, and later runs "
                  "then show their headroom."});
    return section;
  }
  const Roofline& line = *record.roofline;
  section.add(Paragraph{fmt::format(
      "Under the {} of {} TOPS in {} and {}, computing takes at least {}, and reading "
      "what no cache holds {}.{}",
      line.ceiling == "measured" ? "measured ceiling" : "platform's peak", format_number(line.tops),
      line.precision, format_quantity(line.bandwidth_gb_per_s, "GB/s"), format_ms(line.compute_ms),
      format_ms(line.memory_ms), line.note ? " Note that " + *line.note + "." : "")});
  add_roofline_details(line, *record.work, section);
  return section;
}

}  // namespace headroom
