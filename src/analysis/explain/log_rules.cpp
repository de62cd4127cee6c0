// What a reader of imported figures must know about the logs that they come from.
#include "analysis/explain/rules.h"

namespace headroom {
namespace {

MaybeFinding unread_rows(const Record& record) {
  if (!record.imported || record.imported->unread_count == 0) return {};
  Texts rows;
  for (const UnreadRow& row : record.imported->unread_rows) {
    if (rows.size() < 5) rows.push_back(fmt::format("{}:{}: {}", row.file, row.line, row.reason));
  }
  return Finding{"unread-rows", severity::warning,
                 fmt::format("{} row(s) could not be read in full, so totals may be too low.",
                             format_count(record.imported->unread_count)),
                 join(rows, "; ") + ".",
                 "Use the tool's own file, if there is one. The report lists the rows."};
}

MaybeFinding incomplete_profile(const Record& record) {
  if (!record.profile || record.profile->missing.empty()) return {};
  const bool is_ours = record.kind != "import";
  return Finding{
      "incomplete-profile", is_ours ? severity::warning : severity::info,
      "A part of the profile is missing.", join(record.profile->missing, " "),
      is_ours ? "The timing is not affected." : "Shares are of the rows that are there."};
}

MaybeFinding several_runs(const Record& record) {
  if (record.tegrastats && record.tegrastats->board_count > 1) {
    return Finding{
        "several-runs", severity::warning,
        fmt::format(
            "The tegrastats lines are from {} boards, so their figures describe none of them.",
            record.tegrastats->board_count),
        "They differ in their total memory.", "Explain each board's lines by themselves."};
  }
  if (!record.imported || record.imported->run_count < 2) return {};
  return Finding{"several-runs", severity::info,
                 fmt::format("The logs hold {} runs, and this is run {}.",
                             record.imported->run_count, record.imported->shown_run.value_or(1)),
                 "Runs are never added up; the report lists them all.",
                 "Choose another with --run N, or `compare` the files."};
}

MaybeFinding llm_on_cpu(const Record& record) {
  const auto is_on_cpu = [](const LlmResult& result) {
    return result.backend == "CPU" || result.backend == "BLAS" || result.gpu_layers == 0;
  };
  if (record.llm.empty() || record.language_model || record.llm[0].layer_count ||
      !all_of(record.llm, is_on_cpu))
    return {};
  const bool has_gpu = record.platform || (record.context && record.context->gpu);
  return Finding{
      "cpu-fallback",
      has_gpu ? severity::warning : severity::info,
      "The language model ran on the CPU.",
      record.llm[0].gpu_layers == 0 ? "No layer was offloaded."
                                    : "The backend is " + record.llm[0].backend.value_or("") + ".",
      "For a GPU, build llama.cpp with -DGGML_CUDA=ON for this board's CUDA, and pass -ngl 99.",
      1};
}

MaybeFinding throttled_under_load(const Record& record) {
  const auto& log = record.tegrastats;
  if (!log || log->throttled_count == 0) return {};
  const Number gpu_mhz = log->throttled_gpu_clock_mhz;
  std::string evidence =
      fmt::format("It fell {} in {} of {} samples, all under load.",
                  gpu_mhz ? "to " + format_quantity(gpu_mhz, "MHz") : "by a fifth or more",
                  format_count(log->throttled_count), format_count(log->sample_count));
  if (log->throttled_power_w)
    evidence += fmt::format(" The module then drew about {:.0f} W.", *log->throttled_power_w);
  if (record.telemetry && record.telemetry->max_temperature_c)
    evidence +=
        fmt::format(" It reached {}.", format_quantity(record.telemetry->max_temperature_c, "°C"));
  return Finding{
      "throttled-under-load", severity::warning,
      fmt::format("The {}'s clock falls only under load, so the board is likely throttling.",
                  gpu_mhz ? "GPU" : "CPU"),
      evidence,
      "Pinning the clocks does not help. `headroom doctor` reads the over-current counters. Check "
      "the power supply and the cooling, or use a mode with a power budget."};
}

// A clock that never rises has no range, so the rules that look at its range miss it.
MaybeFinding gpu_clock_low(const Record& record) {
  const auto& log = record.tegrastats;
  const Number allowed = record.platform ? record.platform->gpu_clock_mhz : Number();
  if (!log || log->board_count > 1 || log->busy_count < 5 || !log->max_gpu_clock_mhz ||
      !(allowed > *log->max_gpu_clock_mhz / 0.7))
    return {};
  return Finding{
      "gpu-clock-low",
      severity::warning,
      fmt::format("The GPU works at no more than {} throughout.",
                  format_quantity(log->max_gpu_clock_mhz, "MHz")),
      fmt::format("It had work in {} samples, and {} allows {}.", format_count(log->busy_count),
                  record.platform->mode.value_or("the platform"), format_quantity(allowed, "MHz")),
      "Under a light load the governor does not raise it. Check the mode with `nvpmodel -q`, and "
      "pin "
      "the clocks: sudo jetson_clocks",
      1 - *log->max_gpu_clock_mhz / *allowed};
}

}  // namespace

std::vector<Rule> log_rules() {
  return {llm_on_cpu,  throttled_under_load, gpu_clock_low,
          unread_rows, incomplete_profile,   several_runs};
}

}  // namespace headroom
