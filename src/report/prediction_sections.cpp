// What a model should do on boards that it has not run on, and whether a measured time is normal.
#include <cmath>

#include "record/requirement.h"
#include "report/sections.h"

namespace headroom {
namespace {

// Two digits are all that a prediction deserves.
std::string rough(double value) {
  return value >= 99.5 ? format_number(value) : fmt::format("{:.2g}", value);
}

std::string describe_time(const Roofline& line) {
  if (line.decode_tokens_per_s) return rough(*line.decode_tokens_per_s) + " tokens/s";
  return line.expected_ms ? rough(*line.expected_ms) + " ms" : unknown_text;
}

std::string describe_range(const Interval& ms, bool as_rate = false) {
  if (!ms) return unknown_text;
  const auto [low, high] = *ms;
  return as_rate ? fmt::format("{} to {}", rough(1e3 / high), rough(1e3 / low))
                 : fmt::format("{} to {} ms", rough(low), rough(high));
}

Table estimates_table(const std::vector<Roofline>& lines) {
  Table table{{"Platform", "Mode", "Precision", "Expected", "Likely", "At least", "First token",
               "Memory", "Fits"},
              {},
              3};
  for (const Roofline& line : lines) {
    const bool has_tokens = line.decode_tokens_per_s.has_value();
    table.rows.push_back({line.device, line.mode.value_or(""), line.precision, describe_time(line),
                          describe_range(line.likely_ms, has_tokens),
                          has_tokens ? "" : or_blank(format_ms(line.least_ms)),
                          line.first_token_ms ? rough(*line.first_token_ms) + " ms" : "",
                          fmt::format("{} of {}", format_megabytes(line.needed_memory_mb),
                                      format_megabytes(line.available_memory_mb)),
                          line.fits ? (*line.fits ? "yes" : "no") : unknown_text});
  }
  table.drop_empty_columns(5);
  return table;
}

std::string mode_of(const Roofline& line) {
  return replace_all(line.mode.value_or("its fastest mode"), "MODE_", "");
}

// Each board and precision has one row, which lists its modes from the slowest.
Table choice_table(const std::vector<Roofline>& lines) {
  Table table{{"Platform", "Precision", "At best", "Meets the limit in", "May meet it in"}, {}, 5};
  for (const Roofline& line : lines) {
    if (line.meets != "yes" && line.meets != "maybe") continue;
    if (table.rows.empty() || table.rows.back()[0] != line.device ||
        table.rows.back()[1] != line.precision)
      table.rows.push_back({line.device, line.precision, "", "", ""});
    Row& row = table.rows.back();
    row[2] = describe_time(line);
    std::string& modes = row[line.meets == "yes" ? 3 : 4];
    modes += (modes.empty() ? "" : ", ") + mode_of(line);
  }
  table.drop_empty_columns(3);
  return table;
}

Bars choice_bars(const std::vector<Roofline>& lines) {
  Bars bars;
  for (const Roofline& line : lines) {
    const auto is_better = [&](const Roofline& other) {
      return other.device == line.device && other.expected_ms &&
             other.expected_ms < line.expected_ms;
    };
    if (!line.expected_ms || any_of(lines, is_better) ||
        contains(bars.bars, line.device, &Bar::label))
      continue;
    const char* verdict = line.fits == false      ? "does not fit"
                          : line.meets == "yes"   ? "meets it"
                          : line.meets == "maybe" ? "may meet it"
                                                  : "too slow";
    bars.bars.push_back({line.device, 1e3 / *line.expected_ms, describe_time(line),
                         fmt::format("{} in {}", verdict, line.precision), line.meets != "yes"});
  }
  return bars;
}

void add_choice(const Record& record, Section& section) {
  const Roofline* first = find_in(record.estimates, "yes", &Roofline::meets);
  section.add(Paragraph{
      first != nullptr
          ? fmt::format("The smallest board that is enough is {}, in {} and {}: {}.", first->device,
                        mode_of(*first), first->precision, describe_time(*first))
      : contains(record.estimates, "maybe", &Roofline::meets)
          ? "No board is sure to be enough, but these may be."
          : "No board is enough."});
  section.add(choice_table(record.estimates));
  section.add(choice_bars(record.estimates));
  Table all = estimates_table(record.estimates);
  all.folded_title = "Every board, mode and precision";
  section.add(all);
}

void add_parts(const Roofline& line, Section& section) {
  Bars bars{{}, fmt::format("Where the time would go on {}", line.device)};
  for (const auto& [name, ms] : line.models_ms.empty() ? line.expected_parts_ms : line.models_ms)
    bars.bars.push_back({name, ms, format_ms(ms, line.expected_ms)});
  section.add(bars);
}

void add_notes(const std::vector<Roofline>& lines, Section& section) {
  Texts notes;
  Texts doubts;
  for (const Roofline& line : lines) {
    const auto keep = [](const std::string& text, Texts& kept) {
      if (!contains(kept, text)) kept.push_back(text);
    };
    if (line.note)
      keep(fmt::format("{}{}: {}", line.device, line.expected_ms ? "" : " in " + mode_of(line),
                       *line.note),
           notes);
    if (line.refined_by) keep(line.device + ": refined by " + *line.refined_by, notes);
    for (const std::string& doubt : line.doubts) keep(doubt, doubts);
  }
  if (!notes.empty()) section.add(Paragraph{join(notes, "; ") + "."});
  if (!doubts.empty()) {
    section.add(Paragraph{(lines.size() > 1 ? "Some ranges are wider than usual. "
                                            : "The range is wider than usual. ") +
                          join(doubts, " ")});
  }
}

std::string describe_normality(const Prediction& prediction) {
  const std::string measured = format_ms(prediction.measured_ms);
  const std::string expected =
      fmt::format("In this mode and precision, TensorRT should take about {} ms ({}).",
                  rough(prediction.expected_ms.value_or(0)), describe_range(prediction.likely_ms));
  if (prediction.verdict == "normal")
    return fmt::format("{} is normal for this board. {}", measured, expected);
  if (prediction.verdict == "fast")
    return fmt::format("{} is faster than expected. {}", measured, expected);
  return fmt::format("{} is slow: this board should be able to do it in about {} ms. {}", measured,
                     rough(prediction.best_ms.value_or(0)),
                     prediction.expected_ms > prediction.best_ms ? expected : "");
}

}  // namespace

Section estimates_section(const Record& record) {
  Section section{"Estimate", {}, true};
  if (record.estimates.empty()) return section;
  section.add(Paragraph{record.language_model
                            ? "This is an estimate for one sequence with its context half full, "
                              "and of the first token "
                              "after a prompt of 512. Nothing in the table was measured."
                            : "This is an estimate of TensorRT's time, from the graph. Nothing in "
                              "the table was measured.",
                        true});
  if (record.work) section.add(Paragraph{describe_work(*record.work)});
  const Roofline* shown = find_in(record.estimates, "yes", &Roofline::meets);
  if (any_of(record.estimates, [](const Roofline& line) { return line.meets.has_value(); })) {
    add_choice(record, section);
  } else {
    section.add(estimates_table(record.estimates));
    if (record.estimates.size() == 1 || !record.estimates[0].models_ms.empty())
      shown = record.estimates.data();
  }
  add_notes(record.estimates, section);
  if (shown != nullptr) add_parts(*shown, section);
  if (record.work && !record.estimates[0].layers.empty())
    add_roofline_details(record.estimates[0], *record.work, section);
  return section;
}

Section prediction_section(const Record& record) {
  Section section{"Is it normal?", {}, true};
  if (!record.prediction) return section;
  const Prediction& prediction = *record.prediction;
  if (prediction.expected_ms)
    section.add(Paragraph{std::string(trim(describe_normality(prediction)))});
  Table causes{{"Cause", "Costs", "Fix"}, {}, 3};
  for (const Cause& cause : prediction.causes)
    causes.rows.push_back(
        {cause.name, format_ms(cause.ms, prediction.measured_ms), cause.fix.value_or("")});
  section.add(causes);
  Table published{
      {"Published for", "Input", "Precision", "Latency", "Conditions", "Source"}, {}, 6};
  for (const PublishedFigure& figure : prediction.published) {
    published.rows.push_back({figure.model, figure.input, figure.precision,
                              format_ms(figure.latency_ms), figure.conditions, figure.source});
  }
  section.add(published);
  return section;
}

}  // namespace headroom
