// Pictures of what a model gave, and the quality of every task but classification.
#include <fmt/format.h>

#include "base/text.h"
#include "record/quality_figure.h"
#include "record/units.h"
#include "report/sections.h"

namespace headroom {
namespace {

using Figures = std::initializer_list<std::pair<const char*, Number>>;

void add_percents(Figures figures, std::vector<Tile>& tiles) {
  for (const auto& [label, value] : figures) {
    if (value) tiles.push_back({label, format_percent(value), ""});
  }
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

void add_object_quality(const Quality& quality, Section& section) {
  std::vector<Tile> tiles;
  add_percents({{"Keypoint AP", quality.keypoint_ap},
                {"Mask AP", quality.mask_ap},
                {"Box AP", quality.box_ap},
                {"AP at 0.50", quality.ap50},
                {"AP at 0.75", quality.ap75}},
               tiles);
  section.elements.emplace_back(tiles);
  const auto cell = [](Number value) { return value ? format_percent(value) : "none"; };
  section.elements.emplace_back(Table{{"By size", "All", "Small", "Medium", "Large"},
                                      {{"AP", cell(quality.ap), cell(quality.ap_small),
                                        cell(quality.ap_medium), cell(quality.ap_large)},
                                       {"Recall", cell(quality.ar), cell(quality.ar_small),
                                        cell(quality.ar_medium), cell(quality.ar_large)}}});
  section.elements.emplace_back(precision_chart(quality));

  auto classes = quality.class_ap;
  std::ranges::stable_sort(classes, {}, &ClassPrecision::ap);
  Table table{{"Class", "Objects", "AP", "AP at 0.50"}, {}, 1, "Each class, the weakest first"};
  for (const ClassPrecision& entry : classes)
    table.rows.push_back({entry.name, format_count(entry.count), cell(entry.ap), cell(entry.ap50)});
  if (classes.size() > 1) section.elements.emplace_back(table);
}

std::vector<Tile> depth_tiles(const Quality& quality) {
  return {{"δ1", format_percent(quality.delta1), "pixels within a factor of 1.25"},
          {"AbsRel", format_percent(quality.abs_rel), "mean error, of the true depth"},
          {"RMSE", format_quantity(quality.rmse_m, "m"), ""}};
}

std::vector<Tile> distance_tiles(const Quality& quality) {
  return {{"PSNR", quality.psnr_db ? format_quantity(quality.psnr_db, "dB") : "infinite",
           "higher is closer to the reference"},
          {"Pixel RMSE", format_number(*quality.pixel_rmse), "of 255 levels"}};
}

}  // namespace

std::string axis_title(const QualityFigure& figure) {
  return (figure.key == "top1" ? "Top-1 accuracy" : figure.label) +
         (is_share(figure.key) ? ", %" : "");
}

double axis_value(const QualityFigure& figure) {
  return figure.value * (is_share(figure.key) ? 100 : 1);
}

Tile figure_tile(const Quality& quality, const QualityFigure& figure) {
  const bool cut_short = quality.count < quality.planned_count;
  std::string detail = fmt::format("on {}{} {}{}", format_count(quality.count),
                                   cut_short ? " of " + format_count(quality.planned_count) : "",
                                   figure.key == "perplexity" ? "token" : "sample",
                                   quality.count == 1 && !cut_short ? "" : "s");
  if (const Interval ends = quality.mean_iou_ci ? quality.mean_iou_ci : quality.perplexity_ci) {
    const auto end = [&](double value) {
      return format_figure({figure.key, "", value, figure.higher_is_better});
    };
    detail = fmt::format("95% interval {} to {}, {}", end((*ends)[0]), end((*ends)[1]), detail);
  }
  return {figure.label + (cut_short ? ", partial" : ""), format_figure(figure), detail};
}

Section task_quality_section(const Record& record) {
  Section section{"Quality", {}, record.kind == "predictions"};
  if (!record.quality) return section;
  const Quality& quality = *record.quality;
  if (!quality.ap && !quality.delta1 && !quality.mean_iou && !quality.pixel_rmse) return section;
  if (quality.ap) add_object_quality(quality, section);
  if (quality.delta1) section.elements.emplace_back(depth_tiles(quality));
  if (quality.mean_iou)
    section.elements.emplace_back(
        std::vector{figure_tile(quality, quality_figure(record).value())});
  if (quality.pixel_rmse) section.elements.emplace_back(distance_tiles(quality));
  Facts facts{{{"Images", fmt::format("{} of the dataset's {}", format_count(quality.count),
                                      format_count(quality.dataset_count))}}};
  if (quality.reference) facts.entries.emplace_back("Reference", *quality.reference);
  if (quality.method) facts.entries.emplace_back("Method", *quality.method);
  if (!quality.label_mapping.empty()) facts.entries.emplace_back("Classes", quality.label_mapping);
  section.elements.emplace_back(facts);
  return section;
}

Section outputs_section(const Record& record) {
  Section section{"Outputs", {}};
  if (!record.outputs) return section;
  const Outputs& outputs = *record.outputs;
  if (!outputs.pictures.empty()) section.elements.emplace_back(outputs.pictures);
  Facts facts;
  if (outputs.unscored_reason) facts.entries.emplace_back("Not scored", *outputs.unscored_reason);
  if (outputs.objects_per_image)
    facts.entries.emplace_back("Objects in a picture", format_number(*outputs.objects_per_image));
  if (outputs.preprocessing) facts.entries.emplace_back("Preprocessing", *outputs.preprocessing);
  if (!outputs.files.empty()) facts.entries.emplace_back("Written to", join(outputs.files));
  if (!facts.entries.empty()) section.elements.emplace_back(facts);
  return section;
}

}  // namespace headroom
