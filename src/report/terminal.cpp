#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "report/sections.h"

namespace headroom {
namespace {

std::string summarize(const Paragraph& paragraph) { return one_line(paragraph.text) + '\n'; }

std::string summarize(const std::vector<Tile>& tiles) {
  Table table{{}, {}, 3};
  for (const Tile& tile : tiles) table.rows.push_back({tile.label, tile.value, tile.detail});
  return '\n' + render_text(table) + '\n';
}

std::string summarize(const std::vector<Finding>& findings) {
  std::string text;
  for (const Finding& finding : findings) {
    text += fmt::format("\n{}: {} [{}]\n  {}\n  {}\n", one_line(finding.severity),
                        one_line(finding.message), one_line(finding.id), one_line(finding.evidence),
                        one_line(finding.advice));
  }
  return text;
}

std::string summarize(const Table& table) {
  return table.folded_title.empty() ? render_text(table) + '\n' : "";
}

std::string summarize(const Facts& facts) {
  Table table{{}, {}, 2};
  for (const auto& [name, value] : facts.entries) table.rows.push_back({name, value});
  return summarize(table);
}

std::string summarize(const Bars& bars) {
  // Bars with no title only picture the table beside them.
  if (bars.title.empty()) return "";
  Table table{{bars.title, ""}, {}};
  for (const Bar& bar : bars.bars) table.rows.push_back({bar.label, bar.text});
  return summarize(table);
}

std::string summarize(const std::vector<Transcript>& transcripts) {
  constexpr size_t most_shown = 3;
  constexpr size_t longest = 300;
  std::string text;
  for (const Transcript& transcript : transcripts | std::views::take(most_shown)) {
    const Texts parts = collect(transcript.words, [](const AlignedWords& entry) {
      return entry.truth == entry.predicted ? entry.truth
                                            : "[" + entry.truth + " -> " + entry.predicted + "]";
    });
    text +=
        fmt::format("  {}: {}\n    {}\n", one_line(transcript.sample), describe_errors(transcript),
                    one_line(shortened("    " + join(parts, " "), longest)));
  }
  return text + "\nThe words are normalized, and an error reads [the reference -> the model].\n";
}

template <typename Picture>
std::string summarize(const Picture& /*picture*/) {
  return "";
}

}  // namespace

std::string render_text(const Table& table) {
  std::vector<Row> rows = table.rows;
  if (!table.header.empty()) rows.insert(rows.begin(), table.header);
  std::vector<size_t> widths;
  for (Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], columns_of(row[i] = one_line(row[i])));
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - columns_of(row[i]), ' ');
      line += "  " + (i < table.first_figure ? row[i] + padding : padding + row[i]);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string render_summary(const Page& page) {
  std::string text = fmt::format("{}: {}\n", one_line(page.title), one_line(page.subtitle));
  for (const Section& section : page.sections) {
    if (!section.in_summary) continue;
    if (!section.title.empty())
      text += fmt::format("{}{}\n\n", text.ends_with("\n\n") ? "" : "\n", section.title);
    for (const Element& element : section.elements) {
      text += std::visit([](const auto& part) { return summarize(part); }, element);
    }
  }
  return text;
}

}  // namespace headroom
