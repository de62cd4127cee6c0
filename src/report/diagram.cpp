#include "report/page.h"

namespace headroom {
namespace {

constexpr double box_width = 150;
constexpr double column_gap = 40;
constexpr double line_height = 15;
constexpr double slot_gap = 10;
constexpr size_t longest_box_text = 21;

// A slot holds a box, or a line that passes the column on its way from one.
struct DiagramSlot {
  const DiagramBox* box = nullptr;
  bool is_passing = false;
  double middle = 0;

  double height() const {
    return is_passing ? 0 : line_height * static_cast<double>(box->lines.size() + 1) + 10;
  }
  Texts inputs() const { return is_passing ? Texts{box->title} : box->inputs; }
};

using DiagramColumn = std::vector<DiagramSlot>;

const DiagramSlot* slot_of(const DiagramColumn& column, const std::string& title) {
  return find_where(column, [&](const DiagramSlot& slot) { return slot.box->title == title; });
}

std::vector<DiagramColumn> sort_into_columns(const std::vector<DiagramBox>& boxes) {
  std::vector<DiagramColumn> columns;
  std::map<std::string, std::pair<size_t, const DiagramBox*>> places;
  for (const DiagramBox& box : boxes) {
    const Texts inputs =
        filtered(box.inputs, [&](const auto& name) { return places.contains(name); });
    size_t own = 0;
    for (const std::string& input : inputs) own = std::max(own, places[input].first + 1);
    columns.resize(std::max(columns.size(), own + 1));
    for (const std::string& input : inputs) {
      for (size_t between = places[input].first + 1; between < own; ++between) {
        if (slot_of(columns[between], input) == nullptr)
          columns[between].push_back({places[input].second, true});
      }
    }
    columns[own].push_back({&box});
    places[box.title] = {own, &box};
  }
  return columns;
}

// Each slot lies near its inputs, so that few lines cross. Returns the height of the column.
double stack_slots(DiagramColumn& column, const DiagramColumn& before) {
  for (DiagramSlot& slot : column) {
    const Texts inputs = slot.inputs();
    for (const std::string& input : inputs) {
      if (const DiagramSlot* from = slot_of(before, input))
        slot.middle += from->middle / static_cast<double>(inputs.size());
    }
  }
  std::ranges::stable_sort(column, {}, &DiagramSlot::middle);
  const double height = sum_of(column, [](const auto& slot) { return slot.height() + slot_gap; });
  double top = -height / 2;
  for (DiagramSlot& slot : column) {
    slot.middle = top + (slot.height() + slot_gap) / 2;
    top += slot.height() + slot_gap;
  }
  return height;
}

std::string fitted_text(std::string text) {
  if (columns_of(text) <= longest_box_text) return escape_html(text);
  while (columns_of(text) >= longest_box_text) text.pop_back();
  return escape_html(text) + "…";
}

std::string draw_slot(const DiagramSlot& slot, double left) {
  if (slot.is_passing) return fmt::format(R"(<path d="M{} {}h{}"/>)", left, slot.middle, box_width);
  const DiagramBox& box = *slot.box;
  double y = slot.middle - slot.height() / 2;
  std::string svg = fmt::format(
      R"(<g class="node{}"><title>{}</title><rect x="{}" y="{}" width="{}" height="{}" rx="6"/>)",
      box.alarming ? " alarming" : "", escape_html(box.title + ": " + join(box.lines, "; ")), left,
      y, box_width, slot.height());
  y += line_height + 1;
  svg += fmt::format(R"(<text class="name" x="{}" y="{}">{}</text>)", left + 8, y,
                     fitted_text(box.title));
  for (const std::string& line : box.lines)
    svg += fmt::format(R"(<text x="{}" y="{}">{}</text>)", left + 8, y += line_height,
                       fitted_text(line));
  return svg + "</g>";
}

}  // namespace

std::string render_diagram(const std::vector<DiagramBox>& boxes) {
  std::string svg;
  DiagramColumn before;
  double left = 1;
  double height = 0;
  for (DiagramColumn& column : sort_into_columns(boxes)) {
    height = std::max(height, stack_slots(column, before));
    for (const DiagramSlot& slot : column) {
      for (const std::string& input : slot.inputs()) {
        if (const DiagramSlot* from = slot_of(before, input)) {
          svg += fmt::format(R"(<path d="M{0} {1}C{2} {1} {2} {3} {4} {3}"/>)", left - column_gap,
                             from->middle, left - column_gap / 2, slot.middle, left);
        }
      }
      svg += draw_slot(slot, left);
    }
    left += box_width + column_gap;
    before = column;
  }
  return fmt::format(
      R"(<svg class="diagram" role="img" aria-label="The nodes" width="{0}" height="{1}" viewBox="0 {2} {0} {1}">{3}</svg>)",
      std::max(0.0, left - column_gap + 1), height, -height / 2, svg);
}

}  // namespace headroom
