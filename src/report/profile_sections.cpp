// Where the time goes: layers, kernels, calls and the GPU's idle gaps.
#include "record/activities.h"
#include "report/sections.h"

namespace headroom {
namespace {

Table activity_table(const char* title, const std::vector<Activity>& activities,
                     double inferences) {
  Table table{{title, "Calls", "Time", "Each", "Share"}, {}};
  const double all_ms = total_ms(activities);
  for (const Activity& activity : activities) {
    const auto calls = static_cast<double>(activity.calls);
    const double each_calls = calls / inferences;
    table.rows.push_back({shortened(activity.name),
                          each_calls == std::floor(each_calls) && each_calls < 1e15
                              ? format_count(std::llround(each_calls))
                              : format_number(each_calls),
                          format_ms(activity.total_ms / inferences),
                          format_ms(activity.total_ms / std::max(calls, 1.0)),
                          format_percent(all_ms > 0 ? activity.total_ms / all_ms : 0)});
  }
  return table;
}

void add_gaps(const Profile& profile, double inferences, Section& section) {
  if (!profile.gpu_span_ms || !profile.gpu_busy_ms || !profile.gpu_idle_ms) return;
  section.add(Paragraph{fmt::format(
      "Under the profiler, which slows the host, the GPU works for {} and is idle for {}.",
      format_ms(*profile.gpu_busy_ms / inferences), format_ms(*profile.gpu_idle_ms / inferences))});
  Table table{{"Idle after", "and before", "Gaps", "Time"}, {}, 2, "The longest idle gaps"};
  for (const IdleGap& gap : profile.gaps)
    table.rows.push_back({shortened(gap.after), shortened(gap.before),
                          format_number(static_cast<double>(gap.count) / inferences),
                          format_ms(gap.total_ms / inferences)});
  section.add(table);
}

}  // namespace

std::string shortened(const std::string& name, size_t length) {
  std::string text = name.starts_with("void ") ? name.substr(5) : name;
  if (text.size() <= length) return text;
  // Not inside a character.
  while (length > 0 && (static_cast<unsigned char>(text[length]) & 0xc0U) == 0x80U) --length;
  return text.substr(0, length) + "…";
}

void add_long_table(Table table, Section& section) {
  constexpr size_t shown = 8;
  constexpr size_t most = 500;
  if (table.rows.size() <= shown + 2) return section.add(std::move(table));
  Table rest = table;
  rest.rows.erase(rest.rows.begin(), rest.rows.begin() + shown);
  rest.rows.resize(std::min(rest.rows.size(), most));
  rest.folded_title =
      fmt::format("{} more, of {}", rest.rows.size(), format_count(std::ssize(table.rows)));
  table.rows.resize(shown);
  section.add(std::move(table));
  section.add(std::move(rest));
}

Section layers_section(const Record& record) {
  Section section{"Layers", {}, true};
  std::vector<Layer> layers = record.layers;
  std::ranges::stable_sort(layers, std::greater(), &Layer::typical_ms);
  const double all_ms = total_ms(layers);
  Table table{{"Layer", "Kind", "Time", "Share"}, {}, 2};
  for (const Layer& layer : layers) {
    std::string kind = layer.type.value_or("");
    if (layer.precision) kind += " " + *layer.precision;
    if (layer.device == "dla" ||
        (layer.device == "cpu" && record.runtime && record.runtime->device != "cpu"))
      kind += " on the " + *layer.device;
    table.rows.push_back(
        {shortened(layer.name), kind, or_blank(format_ms(layer.typical_ms())),
         layer.typical_ms() && all_ms > 0 ? format_percent(*layer.typical_ms() / all_ms) : ""});
  }
  if (all_ms > 0) {
    const bool only_launches = record.profile && record.profile->layer_clock == "host" &&
                               contains(layers, "gpu", &Layer::device);
    section.add(Paragraph{fmt::format(
        "The layers take {} for one inference.{}", format_ms(all_ms),
        only_launches
            ? " For those on the GPU, that is the time to launch them, and not to run them."
            : "")});
  }
  add_long_table(std::move(table), section);
  return section;
}

Section kernels_section(const Record& record) {
  Section section{"Kernels and calls", {}, true};
  if (record.kernels.empty() && record.copies.empty() && record.api_calls.empty()) return section;
  const Profile profile = record.profile.value_or(Profile());
  const double inferences = profile.inferences > 0 ? static_cast<double>(*profile.inferences) : 1;
  section.add(Paragraph{fmt::format(
      "{}, the kernels take {}, copies {} and API calls {}.",
      profile.inferences ? "For one inference" : "In all",
      record.kernels.empty() ? "no time that is known"
                             : format_ms(total_ms(record.kernels) / inferences),
      record.copies.empty() ? "none" : format_ms(total_ms(record.copies) / inferences),
      record.api_calls.empty() ? "none" : format_ms(total_ms(record.api_calls) / inferences))});
  add_gaps(profile, inferences, section);
  add_long_table(activity_table("Kernel", record.kernels, inferences), section);
  add_long_table(activity_table("Copy", record.copies, inferences), section);
  add_long_table(activity_table("API call", record.api_calls, inferences), section);
  return section;
}

}  // namespace headroom
