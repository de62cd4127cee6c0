#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "record/units.h"
#include "report/sections.h"

namespace headroom {
namespace {

// Past this a matrix cannot be read, and the commonest mistakes say more.
constexpr size_t max_matrix_classes = 40;
constexpr size_t max_rows = 15;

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
  Table table{{"Commonest mistakes", "Taken for", "Times"}, {}, 2};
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
  Table table{
      {"Class", "Images", "Precision", "Recall", "F1"}, {}, 1, "Each class, the weakest first"};
  if (classes.size() > max_matrix_classes) {
    classes.resize(max_matrix_classes);
    table.folded_title = fmt::format("The {} weakest classes", classes.size());
  }
  for (const ClassQuality& entry : classes) {
    table.rows.push_back({entry.name, format_count(entry.count),
                          entry.precision ? format_percent(entry.precision) : "never predicted",
                          format_percent(entry.recall), format_percent(entry.f1)});
  }
  return table;
}

}  // namespace

Section quality_section(const Record& record) {
  Section section{"Quality", {}};
  if (!record.quality || !record.quality->top1) return section;
  const Quality& quality = *record.quality;
  auto& elements = section.elements;
  elements.emplace_back(Paragraph{fmt::format(
      "On {} of the dataset's {} images. Precision, recall and F1 are means over the classes.",
      format_count(quality.count), format_count(quality.dataset_count))});
  std::vector<Tile> tiles;
  for (const auto& [name, value] : {std::pair("Top-1", quality.top1),
                                    {"Top-5", quality.top5},
                                    {"Precision", quality.precision},
                                    {"Recall", quality.recall},
                                    {"F1", quality.f1}}) {
    if (value) tiles.push_back({name, format_percent(value), ""});
  }
  elements.emplace_back(tiles);
  if (quality.classes.size() <= max_matrix_classes) {
    elements.emplace_back(confusion_matrix(quality));
  } else if (const Table mistakes = commonest_mistakes(quality); !mistakes.rows.empty()) {
    elements.emplace_back(mistakes);
  }
  elements.emplace_back(class_table(quality));
  if (!quality.worst.empty()) {
    elements.emplace_back(Paragraph{"The mistakes made with the most confidence:"});
    elements.emplace_back(quality.worst);
  }
  elements.emplace_back(
      Facts{{{"Preprocessing", quality.preprocessing}, {"Labels", quality.label_mapping}}});
  return section;
}

}  // namespace headroom
