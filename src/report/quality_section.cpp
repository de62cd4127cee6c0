#include <algorithm>
#include <map>
#include <set>

#include "report/sections.h"

namespace headroom {
namespace {

// Past this a matrix cannot be read, and the commonest mistakes say more.
constexpr size_t max_matrix_classes = 40;
constexpr size_t max_rows = 15;
constexpr size_t max_metric_tiles = 5;

std::map<int64_t, size_t> positions(const Quality& quality) {
  std::map<int64_t, size_t> position_of;
  for (size_t i = 0; i < quality.classes.size(); ++i) position_of[quality.classes[i].label] = i;
  return position_of;
}

Matrix confusion_matrix(const Quality& quality) {
  const size_t size = quality.classes.size();
  Matrix matrix{"Confusion matrix: a row for each true class, a column for each prediction",
                {},
                {size, std::vector<int64_t>(size)}};
  for (const ClassQuality& entry : quality.classes) matrix.labels.push_back(entry.name);
  const auto at = positions(quality);
  for (const auto& [truth, predicted, count] : quality.confusion) {
    if (at.contains(truth) && at.contains(predicted))
      matrix.counts[at.at(truth)][at.at(predicted)] = count;
  }
  return matrix;
}

Table commonest_mistakes(const Quality& quality) {
  const auto at = positions(quality);
  auto cells = quality.confusion;
  std::erase_if(cells, [&](const auto& cell) {
    return cell[0] == cell[1] || !at.contains(cell[0]) || !at.contains(cell[1]);
  });
  std::ranges::stable_sort(cells, std::greater(), [](const auto& cell) { return cell[2]; });
  cells.resize(std::min(cells.size(), max_rows));
  Table table{
      {"Commonest mistakes", "Taken for", quality.classes[0].iou ? "Pixels" : "Times"}, {}, 2};
  for (const auto& [truth, predicted, count] : cells) {
    table.rows.push_back({quality.classes[at.at(truth)].name,
                          quality.classes[at.at(predicted)].name, format_count(count)});
  }
  return table;
}

Table class_table(const Quality& quality) {
  auto classes = quality.classes;
  std::erase_if(classes, [](const ClassQuality& entry) { return entry.count == 0; });
  std::ranges::stable_sort(classes, {}, &ClassQuality::f1);
  const bool of_pixels = quality.classes[0].iou.has_value();
  Table table{
      {"Class", of_pixels ? "Pixels" : "Samples", "Precision", "Recall", of_pixels ? "IoU" : "F1"},
      {},
      1,
      "Each class, the weakest first"};
  if (classes.size() > max_matrix_classes) {
    classes.resize(max_matrix_classes);
    table.folded_title = fmt::format("The {} weakest classes", classes.size());
  }
  for (const ClassQuality& entry : classes) {
    table.rows.push_back({entry.name, format_count(entry.count),
                          entry.precision ? format_percent(entry.precision) : "never predicted",
                          format_percent(entry.recall),
                          format_percent(entry.iou.value_or(entry.f1))});
  }
  return table;
}

void add_classes(const Quality& quality, Section& section) {
  if (quality.classes.empty()) return;
  if (quality.confusion.empty()) return section.add(class_table(quality));
  if (quality.classes.size() <= max_matrix_classes) {
    section.add(confusion_matrix(quality));
  } else {
    section.add(commonest_mistakes(quality));
  }
  section.add(class_table(quality));
  if (quality.worst.empty()) return;
  section.add(Paragraph{"The mistakes made with the most confidence:"});
  section.add(quality.worst);
}

Chart precision_chart(const Quality& quality) {
  Chart chart{"Precision against recall, as a mean over the classes", "recall", {}};
  for (const PrecisionCurve& curve : quality.curves) {
    Trace& trace = chart.traces.emplace_back(Trace{.label = curve.name});
    for (const double precision : curve.precision)
      trace.points.push_back({static_cast<double>(trace.points.size()) / 100, precision});
  }
  return chart;
}

Table class_precision_table(std::vector<ClassPrecision> classes) {
  std::ranges::stable_sort(classes, {}, &ClassPrecision::ap);
  Table table{{"Class", "Objects", "AP", "AP at 0.50"}, {}, 1, "Each class, the weakest first"};
  for (const ClassPrecision& entry : classes) {
    table.rows.push_back({entry.name, format_count(entry.count), format_percent(entry.ap),
                          format_percent(entry.ap50)});
  }
  return table;
}

Tile metric_tile(const Metric& metric, const std::string& note) {
  Texts details;
  if (metric.interval) {
    details.push_back(fmt::format("95% interval {} to {}",
                                  format_metric(metric, (*metric.interval)[0]),
                                  format_metric(metric, (*metric.interval)[1])));
  }
  if (!note.empty()) details.push_back(note);
  return {metric.label, format_metric(metric), join(details)};
}

// The first few are tiles, and the rest a table. A metric that has two keys is shown once.
void add_metrics(const std::vector<Metric>& metrics, Section& section) {
  std::vector<Tile> tiles;
  Table others{{"Metric", "Value", ""}, {}};
  std::set<std::string> labels;
  for (const Metric& metric : metrics) {
    if (!labels.insert(metric.label).second) continue;
    const Tile tile = metric_tile(metric, metric.note);
    if (tiles.size() < max_metric_tiles) {
      tiles.push_back(tile);
    } else {
      others.rows.push_back({tile.label, tile.value, tile.detail});
    }
  }
  section.add(tiles);
  section.add(others);
}

// Returns a phrase such as "200 of 500 samples", where the scoring was cut short.
std::string describe_count(const Quality& quality) {
  const bool cut_short = quality.count < quality.planned_count;
  return fmt::format("{}{} {}{}", format_count(quality.count),
                     cut_short ? " of " + format_count(quality.planned_count) : "",
                     quality.count_unit, quality.count == 1 && !cut_short ? "" : "s");
}

}  // namespace

std::string axis_title(const Metric& metric) {
  if (metric.unit.empty()) return metric.label;
  return metric.label + ", " + (metric.unit == fraction_unit ? "%" : metric.unit);
}

double axis_value(const Metric& metric) {
  return metric.value * (metric.unit == fraction_unit ? 100 : 1);
}

void add_headline_tile(const Record& record, std::vector<Tile>& tiles) {
  const auto metric = headline(record.quality);
  if (!metric) return;
  Tile& tile = tiles.emplace_back(metric_tile(*metric, "on " + describe_count(*record.quality)));
  if (record.quality->count < record.quality->planned_count) tile.label += ", partial";
}

Section quality_section(const Record& record) {
  Section section{"Quality", {}};
  if (!headline(record.quality)) return section;
  const Quality& quality = *record.quality;
  // These are the results whose other metrics are what the user asked for.
  section.in_summary = record.kind == "predictions" || quality.reference;
  add_metrics(quality.metrics, section);
  add_classes(quality, section);
  if (!quality.curves.empty()) section.add(precision_chart(quality));
  if (quality.class_ap.size() > 1) section.add(class_precision_table(quality.class_ap));
  Facts facts;
  facts.add("Scored", fmt::format("{}; the dataset has {}", describe_count(quality),
                                  format_count(quality.dataset_count)));
  facts.add("Reference", quality.reference);
  facts.add("Method", quality.method);
  facts.add("Preprocessing", quality.preprocessing);
  facts.add("Labels", quality.label_mapping);
  facts.add("Not scored", join(quality.unscored_classes));
  section.add(facts);
  return section;
}

Section outputs_section(const Record& record) {
  Section section{"Outputs", {}};
  if (!record.outputs) return section;
  const Outputs& outputs = *record.outputs;
  section.add(outputs.pictures);
  section.add(outputs.sounds);
  // Whoever gives a model one recording wants to read what it heard.
  section.in_summary = !outputs.texts.empty();
  Facts texts;
  for (const auto& [name, text] : outputs.texts) texts.add(name, text.empty() ? "(nothing)" : text);
  section.add(texts);
  Facts facts;
  facts.add("Not scored", outputs.unscored_reason);
  if (outputs.objects_per_image)
    facts.add("Objects in a picture", format_number(outputs.objects_per_image));
  facts.add("Preprocessing", outputs.preprocessing);
  facts.add("Written to", join(outputs.files));
  section.add(facts);
  return section;
}

}  // namespace headroom
