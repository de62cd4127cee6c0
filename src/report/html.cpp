// One file with no script and no link, so that it works offline and is safe to send.
#include <fmt/format.h>

#include <algorithm>

#include "base/embedded.h"
#include "record/units.h"
#include "report/page.h"

namespace headroom {
namespace {

// Every argument is escaped, so no text can slip through as markup.
template <typename... Texts>
std::string tag(std::string_view markup, const Texts&... texts) {
  return fmt::format(fmt::runtime(markup), escape_html(texts)...);
}

std::string folded(const std::string& title, const std::string& html) {
  return title.empty() ? html : tag("<details><summary>{}</summary>", title) + html + "</details>";
}

std::string as_html(const Paragraph& paragraph) {
  return tag(paragraph.alarming ? R"(<p class="alarm">{}</p>)" : R"(<p class="note">{}</p>)",
             paragraph.text);
}

std::string as_html(const std::vector<Tile>& tiles) {
  std::string html = tag(R"(<div class="tiles n{}">)", std::to_string(tiles.size()));
  for (const Tile& tile : tiles) {
    html += tag("<div><span>{}</span><strong>{}</strong><small>{}</small></div>", tile.label,
                tile.value, tile.detail);
  }
  return html + "</div>";
}

std::string as_html(const std::vector<Finding>& findings) {
  std::string html;
  for (const Finding& finding : findings) {
    html += tag(
        R"(<div class="finding" data-severity="{0}"><p><b>{0}</b> <strong>{1}</strong> <code>{2}</code></p><p>{3}</p><p>{4}</p></div>)",
        finding.severity, finding.message, finding.id, finding.evidence, finding.advice);
  }
  return html;
}

std::string as_html(const Table& table) {
  const auto row = [&](const Row& cells, const char* cell) {
    std::string html = "<tr>";
    for (size_t i = 0; i < cells.size(); ++i) {
      html += tag(i < table.first_figure ? "<{0}>{1}</{0}>" : R"(<{0} class="figure">{1}</{0}>)",
                  cell, cells[i]);
    }
    return html + "</tr>";
  };
  std::string html = R"(<div class="scroll"><table class="data">)" + row(table.header, "th");
  for (const Row& cells : table.rows) html += row(cells, "td");
  return folded(table.folded_title, html + "</table></div>");
}

std::string as_html(const Facts& facts) {
  std::string html = "<dl>";
  for (const auto& [name, value] : facts.entries)
    html += tag("<dt>{}</dt><dd>{}</dd>", name, value);
  return html + "</dl>";
}

std::string as_html(const Chart& chart) { return render_chart(chart); }

std::string as_html(const Bars& bars) {
  double longest = 0;
  for (const Bar& bar : bars.bars) longest = std::max(longest, bar.value);
  std::string html = tag(R"(<figure><figcaption>{}</figcaption><div class="hbars">)", bars.title);
  for (const Bar& bar : bars.bars) {
    html += tag(R"(<span>{}</span><div><i class="{}" style="width:{}%"></i></div><b>{}</b>)",
                bar.label, bar.aside ? "aside" : "",
                fmt::format("{:.1f}", longest > 0 ? 100 * bar.value / longest : 0), bar.text);
    if (!bar.note.empty()) html += tag("<small>{}</small>", bar.note);
  }
  return html + "</div></figure>";
}

std::string as_html(const Matrix& matrix) {
  std::string html = tag(
      R"(<figure><figcaption>{}</figcaption><div class="scroll"><table class="matrix"><tr><th></th>)",
      matrix.title);
  for (const std::string& label : matrix.labels)
    html += tag(R"(<th class="column"><span>{}</span></th>)", label);
  for (size_t row = 0; row < matrix.labels.size(); ++row) {
    html += tag("</tr><tr><th>{}</th>", matrix.labels[row]);
    const auto& counts = matrix.counts[row];
    const double total = sum_of(counts);
    for (size_t column = 0; column < counts.size(); ++column) {
      // The root lifts rare mistakes into view.
      const double strength = std::sqrt(static_cast<double>(counts[column]) / total);
      html += counts[column] == 0
                  ? "<td></td>"
                  : fmt::format(R"(<td class="{}" style="--share:{:.2f}">{}</td>)",
                                row == column ? "right" : "wrong", strength, counts[column]);
    }
  }
  return html + "</tr></table></div></figure>";
}

std::string as_html(const std::vector<Example>& examples) {
  std::string html = R"(<div class="gallery">)";
  for (const Example& example : examples) {
    html += "<figure>";
    // A sample that is no picture, such as a text, has no thumbnail.
    if (!example.png_base64.empty())
      html += tag(R"(<img alt="{}" src="data:image/png;base64,{}">)", example.sample,
                  example.png_base64);
    html += tag(
        "<figcaption><b>{}</b> {}<br>taken for <b>{}</b> {}<small>{}</small></figcaption></figure>",
        example.truth, format_percent(example.truth_score), example.predicted,
        format_percent(example.predicted_score), example.sample);
  }
  return html + "</div>";
}

std::string as_html(const std::vector<Picture>& pictures) {
  std::string html = R"(<div class="pictures">)";
  for (const Picture& picture : pictures) {
    html += tag(
        R"(<figure><img alt="{0}" src="data:image/jpeg;base64,{1}"><figcaption>{2}<small>{0}</small></figcaption></figure>)",
        picture.name, picture.jpeg_base64, picture.caption);
  }
  return html + "</div>";
}

std::string as_html(const std::vector<Transcript>& transcripts) {
  std::string html =
      R"(<p class="note">The words are normalized. <del>The reference</del> has what <ins>the model</ins> replaced or left out.</p>)";
  for (const Transcript& transcript : transcripts) {
    html += tag(
        R"(<figure class="transcript"><figcaption>{} <small>{}</small></figcaption><p dir="auto">)",
        describe_errors(transcript), transcript.sample);
    for (const auto& [truth, predicted] : transcript.words) {
      if (!truth.empty()) html += tag(truth == predicted ? "{} " : "<del>{}</del> ", truth);
      if (!predicted.empty() && truth != predicted) html += tag("<ins>{}</ins> ", predicted);
    }
    html +=
        "</p>" +
        folded("As written",
               as_html(Facts{{{"Reference", transcript.truth}, {"Model", transcript.predicted}}})) +
        "</figure>";
  }
  return html;
}

std::string as_html(const std::vector<Sound>& sounds) {
  std::string html = R"(<div class="pictures">)";
  for (const Sound& sound : sounds) {
    html += tag(
        R"(<figure><audio controls aria-label="{0}" src="data:audio/flac;base64,{1}"></audio><figcaption>{2}<small>{0}</small></figcaption></figure>)",
        sound.name, sound.flac_base64, sound.caption);
  }
  return html + "</div>";
}

std::string as_html(const std::vector<DiagramBox>& boxes) { return render_diagram(boxes); }

std::string as_html(const Code& code) {
  return folded(code.title, tag("<pre>{}</pre>", code.text));
}

}  // namespace

std::string render_html(const Page& page) {
  std::string html = tag(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'">
<title>{}</title>
)",
                         page.title);
  html += fmt::format("<style>\n{}</style>\n</head>\n<body>\n<main>\n",
                      embedded_file("src/report/style.css"));
  html += tag("<header><h1>{}</h1><p>{}</p></header>\n", page.title, page.subtitle);
  for (const Section& section : page.sections) {
    html += section.title.empty() ? R"(<section class="answer">)"
                                  : tag("<section><h2>{}</h2>", section.title);
    for (const Element& element : section.elements) {
      html += '\n' + std::visit([](const auto& part) { return as_html(part); }, element);
    }
    html += "\n</section>\n";
  }
  return html + tag("<footer>{}</footer>\n</main>\n</body>\n</html>\n", page.footer);
}

}  // namespace headroom
