#include "analysis/logs/profiler_rows.h"

#include <fmt/format.h>

#include "analysis/logs/cells.h"
#include "base/text.h"
#include "record/activities.h"

namespace headroom {

bool ProfilerRow::adds_up() const {
  if (activity.calls == 0 || percent > 100.5) return false;
  const double mean = activity.total_ms / static_cast<double>(activity.calls);
  const double slack = 0.002 * mean + 2 * rounding_ms;
  return std::abs(mean - mean_ms) <= slack && activity.min_ms.value_or(0) <= mean + slack &&
         activity.max_ms.value_or(mean) >= mean - slack &&
         activity.max_ms.value_or(0) <= 1.002 * activity.total_ms + slack;
}

bool ProfilerRow::is_whole() const {
  std::string_view rest = activity.name;
  const std::string_view first = take_word(rest);
  if (first.starts_with('[') && !contains(activity.name, "]")) return false;
  return adds_up() && !first.empty() && !is_digit(first[0]) && first[0] != '-' && first[0] != '=' &&
         (rest.empty() || first == "void" ||
          first.find_first_of("_:<([") != std::string_view::npos);
}

bool is_api_name(std::string_view name) {
  const size_t stem = name.starts_with("cuda") ? 4 : 2;
  return name.starts_with("cu") && name.size() > stem && name[stem] >= 'A' && name[stem] <= 'Z' &&
         name.find('(') == std::string_view::npos;
}

void ProfilerTable::add(ProfilerRow row) {
  if (row.activity.name.empty())
    throw BadRow("it has no name: the line was cut, or the rest of a wrapped line is missing");
  if (!row.adds_up()) throw BadRow("its total, count, mean and extremes contradict each other");
  // nsys cuts long names short, and kernels that then look alike are still different ones.
  if (std::string& name = row.activity.name; name.ends_with("…") || name.ends_with("...")) {
    if (const int count = ++cut_names_[name]; count > 1) name += fmt::format(" #{}", count);
  }
  percent_ += row.percent;
  ++rows_;
  const bool is_copy = row.activity.name.starts_with("[CUDA ");
  auto& list = kind_ == Kind::api ? record_->api_calls
               : is_copy          ? record_->copies
                                  : record_->kernels;
  list.push_back(std::move(row.activity));
}

void ProfilerTable::finish() {
  for (auto* list : {&record_->kernels, &record_->copies, &record_->api_calls}) consolidate(*list);
  if (!record_->profile) record_->profile.emplace();
  // Each percentage may be rounded down by 0.05.
  if (rows_ > 0 && percent_ < 99.5 - 0.05 * static_cast<double>(rows_)) {
    record_->profile->missing.push_back(
        fmt::format("The {} table's rows cover {:.0f}% of its time: the rest is not in the log.",
                    kind_ == Kind::api ? "API" : "GPU", percent_));
  }
}

}  // namespace headroom
