#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report/page.h"

namespace headroom {
namespace {

constexpr size_t trace_colours = 6;

struct Axis {
  double low = 0;
  double high = 0;
  double step = 1;

  // A step of 1, 2 or 5 times a power of ten that gives about `ticks` ticks.
  Axis(double from, double to, int ticks) : low(from), high(to > from ? to : from + 1) {
    const double rough = (high - low) / ticks;
    const double power = std::pow(10, std::floor(std::log10(rough)));
    for (const double factor : {10, 5, 2, 1}) {
      if (factor * power >= rough * 0.999) step = factor * power;
    }
  }

  double percent(double value) const { return 100 * (value - low) / (high - low); }

  std::vector<double> ticks() const {
    std::vector<double> values;
    const double first = std::ceil(low / step - 1e-9);
    for (int i = 0; i < 12 && (first + i) * step <= high + step * 1e-9; ++i)
      values.push_back((first + i) * step + 0.0);
    return values;
  }

  std::string label(double value) const {
    return fmt::format(
        "{:.{}f}", value,
        step < 1 ? static_cast<int>(std::min(-std::floor(std::log10(step)), 9.0)) : 0);
  }
};

std::string trace_path(const Trace& trace, size_t index, const Axis& x, const Axis& y) {
  std::string path;
  for (size_t i = 0; i < trace.points.size(); ++i) {
    const double left = x.percent(trace.points[i].x);
    const double top = 100 - y.percent(trace.points[i].y);
    if (trace.style == Trace::Style::line) {
      path += fmt::format("{}{:.2f} {:.1f}", i == 0 ? 'M' : 'L', left, top);
    } else if (trace.style != Trace::Style::bars) {
      path += fmt::format("M{:.2f} {:.1f}h.001", left, top);
    } else if (i + 1 < trace.points.size() && trace.points[i].y > 0) {
      // A bar of one sample must still show.
      const double right = std::lerp(left, x.percent(trace.points[i + 1].x), 0.88);
      path += fmt::format("M{:.2f} 100V{:.1f}H{:.2f}V100Z", left, std::min(top, 99.4), right);
    }
  }
  constexpr std::array classes = {"line", "dots", "bars", "dots markers"};
  return fmt::format(R"(<path class="{} t{}" d="{}"/>)",
                     classes.at(static_cast<size_t>(trace.style)), index % trace_colours, path);
}

std::string render_marks(const Chart& chart, const Axis& x) {
  std::string svg;
  for (size_t i = 0; i < chart.marks.size(); ++i) {
    const Mark& mark = chart.marks[i];
    const double left = x.percent(mark.from);
    if (mark.to > mark.from) {
      // A label is drawn in a frame of its own, which cuts it off where its stretch is too narrow.
      const double width = x.percent(mark.to) - left;
      svg += fmt::format(
          R"(<svg class="phase" x="{:.2f}%" width="{:.2f}%"><rect class="shade{}" width="100%" height="100%"/>)"
          R"(<text x="4" y="13">{}</text></svg>)",
          left, width, i % 2, width > 6 ? escape_html(mark.label) : "");
    } else {
      svg += fmt::format(R"(<line class="mark" x1="{0:.2f}%" x2="{0:.2f}%" y2="100%"/>)"
                         R"(<text class="mark" x="{0:.2f}%" dx="4" y="{1}">{2}</text>)",
                         left, 12 + 14 * i, escape_html(mark.label));
    }
  }
  return svg;
}

}  // namespace

std::string escape_html(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const bool special = c == '<' || c == '>' || c == '&' || c == '"' || c == '\'';
    escaped += special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return escaped;
}

std::string render_chart(const Chart& chart) {
  auto [left, right] = chart.x_range.value_or(std::array<double, 2>{INFINITY, -INFINITY});
  double bottom = chart.y_is_log10 ? INFINITY : 0;
  double top = chart.y_is_log10 ? -INFINITY : 0;
  for (const Trace& trace : chart.traces) {
    for (const Point& point : trace.points) {
      left = std::min(left, point.x);
      right = std::max(right, point.x);
      bottom = std::min(bottom, point.y);
      top = std::max(top, point.y);
    }
  }
  Axis x(left, right, 6);
  if (chart.x_is_log10) x.step = 1;
  Axis y(chart.y_is_log10 ? std::floor(bottom) : bottom, chart.y_is_log10 ? top + 0.3 : top * 1.15,
         chart.compact ? 3 : 5);
  if (chart.y_is_log10) y.step = 1;

  std::string svg;
  for (const double tick : y.ticks()) {
    svg += fmt::format(
        R"(<line class="grid" x2="100%" y1="{0:.2f}%" y2="{0:.2f}%"/><text class="y" x="-6" y="{0:.2f}%" dy="4">{1}</text>)",
        100 - y.percent(tick),
        chart.y_is_log10 ? fmt::format("{:g}", std::pow(10, tick)) : y.label(tick));
  }
  for (const double tick : x.ticks()) {
    svg += fmt::format(R"(<text class="x" x="{:.2f}%" y="100%" dy="16">{}</text>)", x.percent(tick),
                       chart.x_is_log10 ? fmt::format("{:g}", std::pow(10, tick)) : x.label(tick));
  }
  svg += R"(<svg viewBox="0 0 100 100" preserveAspectRatio="none">)";
  std::string legend;
  for (size_t i = 0; i < chart.traces.size(); ++i) {
    svg += trace_path(chart.traces[i], i, x, y);
    if (!chart.traces[i].label.empty())
      legend += fmt::format(R"(<span class="key t{}">{}</span>)", i % trace_colours,
                            escape_html(chart.traces[i].label));
  }
  svg += "</svg>" + render_marks(chart, x);
  return fmt::format(
      R"(<figure class="chart{0}"><figcaption>{1}{4}</figcaption><div class="plot"><svg role="img" aria-label="{1}">{2}</svg></div>{3}</figure>)",
      chart.compact ? " compact" : "", escape_html(chart.title), svg,
      chart.x_label.empty() ? ""
                            : fmt::format(R"(<p class="axis">{}</p>)", escape_html(chart.x_label)),
      legend);
}

}  // namespace headroom
