// What the figures in other tools' logs show, where Headroom's own runs would have measured more.
#include "analysis/explain/rules.h"
#include "base/stats/descriptive.h"
#include "record/activities.h"

namespace headroom {
namespace {

// trtexec keeps its queue full, so any time between the inferences is the host's.
MaybeFinding gpu_often_idle(const Record& record) {
  const auto& timing = record.timing;
  if (!record.request || record.request->idle_ms > 0.0 || record.request->dla_core || !timing ||
      timing->streams > 1 || !timing->mean_ms || !(timing->inferences_per_s > 0.0))
    return {};
  const double busy = *timing->mean_ms * *timing->inferences_per_s / 1e3;
  if (busy >= 0.75 || contains(record.request->command.value_or(""), "--sleepTime")) return {};
  return Finding{
      "host-bound",
      severity::warning,
      fmt::format(
          "The GPU computes for only {:.0f}% of the time, so the host or the copies set the pace.",
          100 * busy),
      fmt::format("An inference takes it {}, and one ends every {}.", format_ms(timing->mean_ms),
                  format_ms(1e3 / *timing->inferences_per_s)),
      fmt::format("Use a larger batch{}. --noDataTransfers shows whether the copies are the cause.",
                  record.runtime && record.runtime->cuda_graph ? "" : ", or add --useCudaGraph"),
      1 - busy};
}

MaybeFinding page_faults(const Record& record) {
  const Number faults_ms = record.profile ? record.profile->page_fault_ms : Number();
  const double kernels_ms = total_ms(record.kernels);
  if (kernels_ms <= 0 || !(faults_ms > 0.2 * kernels_ms)) return {};
  return Finding{"page-faults",
                 severity::warning,
                 "The kernels mostly wait for pages of unified memory.",
                 fmt::format("Page faults take {}, and the kernels with them {}.",
                             format_ms(faults_ms), format_ms(kernels_ms)),
                 "Move the data before a kernel needs it, with cudaMemPrefetchAsync, or keep it in "
                 "memory from cudaMalloc.",
                 std::min(1.0, *faults_ms / kernels_ms)};
}

// Tells apart the slow inferences that follow a pause, and those that come at any time.
MaybeFinding slow_frames(const Run& run) {
  constexpr double pause_s = 0.1;
  const std::vector<double>& times = run.samples.latency_ms;
  if (times.size() < 20 || run.samples.at_s.size() != times.size()) return {};
  const double usual_ms = median(times);
  std::vector<double> slow;
  std::vector<double> pauses_s;
  size_t pause_count = 0;
  // The first inference is slow for reasons of its own.
  for (size_t i = 1; i < times.size(); ++i) {
    const double gap_s = run.samples.at_s[i] - run.samples.at_s[i - 1] - (times[i - 1] / 1e3);
    pause_count += gap_s > pause_s ? 1 : 0;
    if (times[i] < (1.5 * usual_ms) + 0.1) continue;
    slow.push_back(times[i]);
    if (gap_s > pause_s) pauses_s.push_back(gap_s);
  }
  if (slow.size() < 3) return {};
  // It counts only if it is like the other slow ones.
  if (std::abs(times[0] / median(slow) - 1) < 0.1) slow.push_back(times[0]);
  const std::string counted =
      fmt::format("{} of {} inferences take about {}, and the others {}.", slow.size(),
                  times.size(), format_ms(median(slow)), format_ms(usual_ms));
  if (5 * pauses_s.size() >= 4 * slow.size() && 2 * pauses_s.size() >= pause_count) {
    return Finding{
        "idle-clock-ramp",
        severity::warning,
        "The slow inferences follow pauses, in which the clocks likely fall.",
        fmt::format("{} {} of the slow ones come after about {}.", counted, pauses_s.size(),
                    format_quantity(median(pauses_s), "s")),
        "Pin the clocks, with sudo jetson_clocks on a Jetson, and measure again: that settles it.",
        1 - usual_ms / median(slow)};
  }
  if (20 * slow.size() < times.size()) return {};
  return Finding{"slow-frames", severity::warning,
                 "Some inferences are far slower than the median shows.", counted,
                 "Plan with p99. Look for another user of the GPU, such as a desktop, and for "
                 "throttling: log tegrastats beside the run."};
}

MaybeFinding slow_imported_frames(const Record& record) {
  return record.kind == "import" ? in_any_run(record, slow_frames) : std::nullopt;
}

// No model's own pace is as even as a clock's, and right at a display's or a camera's rate.
MaybeFinding rate_capped(const Record& record) {
  if (!record.imported || record.imported->streams.empty()) return {};
  for (const double cap : {24, 25, 30, 50, 60, 75, 120, 144}) {
    const auto is_at_cap = [&](const StreamRate& one) {
      return one.count >= 3 && std::abs(one.median_fps - cap) < 0.005 * cap &&
             one.max_fps < 1.03 * cap;
    };
    if (!all_of(record.imported->streams, is_at_cap)) continue;
    const bool is_display = cap >= 60;
    return Finding{"rate-capped", severity::warning,
                   fmt::format("The rate is held at {} frames/s, likely by {}, so it says nothing "
                               "of the model's speed.",
                               cap, is_display ? "the display's vsync" : "the source's own rate"),
                   fmt::format("It lies between {} and {}.",
                               format_number(record.imported->streams[0].min_fps),
                               format_number(record.imported->streams[0].max_fps)),
                   "To measure the pipeline, read a file, and give [sink0] type=1 and sync=0, "
                   "which is a fakesink."};
  }
  return {};
}

std::string setting_of(const LlmResult& row, const std::string& name) {
  for (const std::string& setting : words(row.settings)) {
    if (setting.starts_with(name + "=")) return setting.substr(name.size() + 1);
  }
  return {};
}

// CUDA's flash attention is built for a few types of cache, and the CPU takes the others.
MaybeFinding attention_on_cpu(const Record& record) {
  const auto cache_of = [](const LlmResult& row) {
    return setting_of(row, "type_k") + "/" + setting_of(row, "type_v");
  };
  const auto rows = std::span(record.llm).first(std::min<size_t>(record.llm.size(), 500));
  for (const LlmResult& slow : rows) {
    const auto* fast = find_where(rows, [&](const LlmResult& other) {
      return other.model == slow.model && other.test == slow.test &&
             other.gpu_layers == slow.gpu_layers && other.tokens_per_s > 5 * slow.tokens_per_s &&
             cache_of(other) != cache_of(slow);
    });
    if (fast == nullptr || slow.prompt_tokens == 0 || slow.gpu_layers == 0 ||
        !contains(slow.backend.value_or(""), "CUDA"))
      continue;
    return Finding{"cpu-fallback",
                   severity::warning,
                   fmt::format("With a KV cache of {}, attention likely falls back to the CPU.",
                               cache_of(slow)),
                   fmt::format("{} is then {:.0f} times slower than with {}.", slow.test,
                               fast->tokens_per_s / slow.tokens_per_s, cache_of(*fast)),
                   "Give keys and values one type, of f16, q8_0 and q4_0, or build llama.cpp with "
                   "-DGGML_CUDA_FA_ALL_QUANTS=ON.",
                   1 - slow.tokens_per_s / fast->tokens_per_s};
  }
  return {};
}

}  // namespace

std::vector<Rule> pasted_rules() {
  return {gpu_often_idle, page_faults, slow_imported_frames, rate_capped, attention_on_cpu};
}

}  // namespace headroom
