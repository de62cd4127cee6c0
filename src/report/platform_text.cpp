#include <fmt/format.h>

#include "base/text.h"
#include "record/units.h"
#include "report/page.h"

namespace headroom {
namespace {

template <typename Value>
std::string plain(const std::optional<Value>& value) {
  return value ? fmt::format("{}", *value) : "?";
}

std::string peak(const std::optional<Peaks>& peaks, const std::string& precision) {
  if (!peaks) return "?";
  return peaks->contains(precision) ? format_number(peaks->at(precision)) : "-";
}

Table peak_table(const Peaks& peaks) {
  Table table{{"Peak TOPS", "dense", "2:4 sparse"}, {}};
  for (const auto& [precision, tops] : peaks) {
    if (!precision.ends_with("_sparse"))
      table.rows.push_back({precision, format_number(tops), peak(peaks, precision + "_sparse")});
  }
  return table;
}

Table mode_table(const PlatformInfo& platform) {
  Table table{{"Mode", "GPU MHz", "SMs", "GB/s", "FP16", "INT8", "sparse INT8"}, {}};
  for (const PowerMode& mode : platform.modes) {
    table.rows.push_back(
        {fmt::format("{} {}{}", mode.id, mode.name, mode.is_default ? " (default)" : ""),
         plain(mode.gpu_clock_mhz), plain(mode.sm_count), plain(mode.bandwidth_gb_per_s),
         peak(mode.peak_tops, "fp16"), peak(mode.peak_tops, "int8"),
         peak(mode.peak_tops, "int8_sparse")});
  }
  return table;
}

}  // namespace

std::string platform_list_text(const std::vector<PlatformInfo>& platforms,
                               const std::string& host) {
  Table table{
      {"Platform", "CC", "SMs", "MHz", "GB", "GB/s", "FP32", "FP16", "INT8", "sparse INT8", ""},
      {}};
  for (const PlatformInfo& each : platforms) {
    table.rows.push_back(
        {each.name, plain(each.compute_capability), plain(each.sm_count), plain(each.gpu_clock_mhz),
         plain(each.memory_gb), plain(each.bandwidth_gb_per_s), peak(each.peak_tops, "fp32"),
         peak(each.peak_tops, "fp16"), peak(each.peak_tops, "int8"),
         peak(each.peak_tops, "int8_sparse"), each.name == host ? "this machine" : ""});
  }
  return render_text(table) + "\nPeaks are in TOPS, for the GPU alone in its fastest mode.\n";
}

std::string platform_text(const PlatformInfo& platform) {
  Table facts{{},
              {{"Compute capability", plain(platform.compute_capability)},
               {"GPU", fmt::format("{} SMs at {} MHz", plain(platform.sm_count),
                                   plain(platform.gpu_clock_mhz))},
               {"Memory", fmt::format("{} GB at {} GB/s", plain(platform.memory_gb),
                                      plain(platform.bandwidth_gb_per_s))},
               {"Compile flags", join(platform.compilation_flags, " ")}},
              2};
  if (platform.mode) facts.rows.insert(facts.rows.begin(), {"Mode", *platform.mode});
  if (platform.tensor_clock_mhz)
    facts.rows.push_back({"Tensor peaks assume", plain(platform.tensor_clock_mhz) + " MHz"});
  if (platform.advertised_tops) {
    facts.rows.push_back(
        {"Advertised", fmt::format("{} TOPS: {}", *platform.advertised_tops,
                                   platform.advertised_counts.value_or(unknown_text))});
  }
  std::string text = fmt::format("{} ({})\n\n{}\n", one_line(platform.display_name),
                                 one_line(platform.name), render_text(facts));
  text += platform.peak_tops ? render_text(peak_table(*platform.peak_tops))
                             : "  The peaks are unknown, since the clock or the architecture is.\n";
  if (!platform.modes.empty()) text += '\n' + render_text(mode_table(platform));
  Table sources{{"Figure", "Standing"}, {}, 2};
  for (const auto& [figure, standing] : platform.sources)
    sources.rows.push_back({figure, standing});
  return sources.rows.empty() ? text : text + '\n' + render_text(sources);
}

}  // namespace headroom
