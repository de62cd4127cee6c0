// What a report says, apart from how HTML or Markdown shows it. All text in it is plain: each
// renderer escapes it.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "record/record.h"

namespace headroom {

struct Paragraph {
  std::string text;
  bool alarming = false;
};

struct Tile {
  std::string label;
  std::string value;
  std::string detail;
};

using Row = Texts;

struct Table {
  Row header;
  std::vector<Row> rows;
  // Columns from this one on hold figures, and are set to the right.
  size_t first_figure = 1;
  // If set, the table is folded away under this title.
  std::string folded_title = {};

  // Removes the columns from `first` on whose cells are all empty.
  void drop_empty_columns(size_t first);
};

struct Facts {
  std::vector<std::pair<std::string, std::string>> entries;

  // Adds the entry unless its value is empty.
  void add(const std::string& name, const Text& value) {
    if (value && !value->empty()) entries.emplace_back(name, *value);
  }
};

struct Point {
  double x = 0;
  double y = 0;
};

struct Trace {
  enum class Style { line, dots, bars, markers };

  Style style = Style::line;
  // For bars, each point is a bar's left edge and height, and the last one only closes the row.
  std::vector<Point> points;
  std::string label = {};  // A chart with several traces shows it in its legend.
};

// A mark labels a stretch of the x axis, or is a line where it has no width.
struct Mark {
  std::string label;
  double from = 0;
  double to = 0;
};

struct Chart {
  std::string title;
  std::string x_label;
  std::vector<Trace> traces;
  std::vector<Mark> marks = {};
  // The x axis spans at least this, so that charts above each other line up.
  Interval x_range = {};
  bool compact = false;
  // The points hold the logarithms.
  bool x_is_log10 = false;
  bool y_is_log10 = false;
};

struct Bar {
  std::string label;
  double value = 0;
  std::string text;
  std::string note = {};
  bool aside = false;
};

struct Bars {
  std::vector<Bar> bars;
  // Bars without a title only picture a table that stands beside them.
  std::string title = {};
};

struct Matrix {
  std::string title;
  Texts labels;
  std::vector<std::vector<int64_t>> counts;
};

struct Code {
  std::string title;
  std::string text;
};

struct DiagramBox {
  std::string title;
  Texts lines;
  // These are the titles of earlier boxes, from which lines lead here.
  Texts inputs;
  bool alarming = false;
};

using Element = std::variant<Paragraph, std::vector<Tile>, std::vector<Finding>, Table, Facts,
                             Chart, Bars, Matrix, std::vector<Example>, Code, std::vector<Picture>,
                             std::vector<Transcript>, std::vector<Sound>, std::vector<DiagramBox>>;

struct Section {
  std::string title;  // It is empty for the summary that opens the page.
  std::vector<Element> elements;
  bool in_summary = false;

  // Adds the element unless it is a table or a list with nothing in it.
  void add(Element element);
};

struct Page {
  std::string title;
  std::string subtitle;
  std::string footer;
  std::vector<Section> sections;
};

Page make_page(const Record& record);

std::string render_html(const Page& page);
std::string render_markdown(const Page& page);
// Returns the sections that are `in_summary`, as plain text for a terminal.
std::string render_summary(const Page& page);

// Returns a text such as "2 errors in 14 words".
std::string describe_errors(const Transcript& transcript);

std::string escape_html(std::string_view text);

// Positions are percentages and only the data is stretched, so text keeps its size at any width.
std::string render_chart(const Chart& chart);

// Returns an SVG in which the boxes stand from left to right, each after its inputs.
std::string render_diagram(const std::vector<DiagramBox>& boxes);

// Returns the table in aligned columns, indented by two spaces.
std::string render_text(const Table& table);

// These export a suite's rows for spreadsheets and CI servers.
std::string render_csv(const Record& suite);
std::string render_junit(const Record& suite);

// Returns what `headroom cache` prints.
std::string cache_text(const CacheListing& cache, bool was_pruned);

// Returns a line for each platform, and marks the one named `host`.
std::string platform_list_text(const std::vector<PlatformInfo>& platforms, const std::string& host);
std::string platform_text(const PlatformInfo& platform);

}  // namespace headroom
