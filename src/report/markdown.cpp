// Markdown has the figures and tables. Pictures are left to the HTML, so that it stays one file
// too.
#include <fmt/format.h>

#include "base/text.h"
#include "record/units.h"
#include "report/page.h"

namespace headroom {
namespace {

std::string escape(std::string_view text) {
  std::string escaped;
  for (const char c : one_line(text)) {
    if (contains("\\`*_[]<>|#&~$", {&c, 1})) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string as_markdown(const Paragraph& paragraph) {
  return fmt::format(fmt::runtime(paragraph.alarming ? "> **{}**\n" : "{}\n"),
                     escape(paragraph.text));
}

std::string as_markdown(const Table& table) {
  const auto row = [](const Row& cells) {
    std::string line = "|";
    for (const std::string& cell : cells) line += " " + escape(cell) + " |";
    return line + '\n';
  };
  std::string text = table.folded_title.empty() ? "" : escape(table.folded_title) + ":\n\n";
  text += row(table.header) + "|";
  for (size_t i = 0; i < table.header.size(); ++i)
    text += i < table.first_figure ? "---|" : "---:|";
  text += '\n';
  for (const Row& cells : table.rows) text += row(cells);
  return text;
}

std::string as_markdown(const std::vector<Tile>& tiles) {
  std::string text;
  for (const Tile& tile : tiles) {
    text += fmt::format("- {}: **{}**{}\n", escape(tile.label), escape(tile.value),
                        tile.detail.empty() ? "" : " (" + escape(tile.detail) + ")");
  }
  return text;
}

std::string as_markdown(const std::vector<Finding>& findings) {
  std::string text;
  for (const Finding& finding : findings) {
    text +=
        fmt::format("- **{}: {}** {} {} ({})\n", escape(finding.severity), escape(finding.message),
                    escape(finding.evidence), escape(finding.advice), escape(finding.id));
  }
  return text;
}

std::string as_markdown(const Facts& facts) {
  std::string text;
  for (const auto& [name, value] : facts.entries)
    text += fmt::format("- {}: {}\n", escape(name), escape(value));
  return text;
}

std::string as_markdown(const Matrix& matrix) {
  Table table{{""}, {}, 1, matrix.title};
  for (size_t row = 0; row < matrix.labels.size(); ++row) {
    table.header.push_back(matrix.labels[row]);
    Row& cells = table.rows.emplace_back(Row{matrix.labels[row]});
    for (const int64_t count : matrix.counts[row])
      cells.push_back(count == 0 ? "" : std::to_string(count));
  }
  return as_markdown(table);
}

std::string as_markdown(const std::vector<Example>& examples) {
  Table table{{"Sample", "Truth", "Taken for", "Confidence"}, {}, 3};
  for (const Example& example : examples) {
    table.rows.push_back({example.sample, example.truth, example.predicted,
                          format_percent(example.predicted_score)});
  }
  return as_markdown(table);
}

std::string as_markdown(const std::vector<Sound>& sounds) {
  Table table{{"Sound", "Text"}, {}, 2};
  for (const Sound& sound : sounds) table.rows.push_back({sound.name, sound.caption});
  return as_markdown(table);
}

std::string as_markdown(const std::vector<Picture>& pictures) {
  Table table{{"Picture", "Result"}, {}, 2};
  for (const Picture& picture : pictures) table.rows.push_back({picture.name, picture.caption});
  return as_markdown(table);
}

std::string as_markdown(const std::vector<Transcript>& transcripts) {
  std::string text =
      "The words are normalized. ~~The reference~~ has what **the model** replaced or left "
      "out.\n\n";
  for (const Transcript& transcript : transcripts) {
    text += fmt::format("- {}, {}:", describe_errors(transcript), escape(transcript.sample));
    for (const auto& [truth, predicted] : transcript.words) {
      if (!truth.empty())
        text += truth == predicted ? " " + escape(truth) : " ~~" + escape(truth) + "~~";
      if (!predicted.empty() && truth != predicted) text += " **" + escape(predicted) + "**";
    }
    text += '\n';
  }
  return text;
}

// Indented, since no text can close that kind of block.
std::string as_markdown(const Code& code) {
  return fmt::format("{}:\n\n    {}\n", escape(code.title), join(split(code.text, '\n'), "\n    "));
}

std::string as_markdown(const Chart& /*chart*/) { return ""; }
std::string as_markdown(const std::vector<DiagramBox>& /*boxes*/) { return ""; }

std::string as_markdown(const Bars& bars) {
  Table table{{bars.title, "", ""}, {}, 3};
  for (const Bar& bar : bars.bars) table.rows.push_back({bar.label, bar.text, bar.note});
  return bars.title.empty() ? "" : as_markdown(table);
}

}  // namespace

std::string render_markdown(const Page& page) {
  std::string text = fmt::format("# {}\n\n{}\n", escape(page.title), escape(page.subtitle));
  for (const Section& section : page.sections) {
    std::string body;
    for (const Element& element : section.elements) {
      const std::string part =
          std::visit([](const auto& shown) { return as_markdown(shown); }, element);
      if (!part.empty()) body += '\n' + part;
    }
    if (!section.title.empty() && !body.empty()) text += "\n## " + escape(section.title) + '\n';
    text += body;
  }
  return text + '\n' + escape(page.footer) + '\n';
}

}  // namespace headroom
