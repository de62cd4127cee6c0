#include "analysis/explain/findings.h"

#include "support/gtest.h"

namespace headroom {
namespace {

Record healthy() {
  Record record;
  record.timing = Timing{.count = 1000, .p50_ms = 5, .p50_ci_ms = {{4.9, 5.1}}, .p99_ms = 6};
  record.runtime = RuntimeInfo{.device = "cuda:0", .cuda_graph = true, .cpu_fallback_count = 0};
  record.output_check = OutputCheck{{}, false};
  record.quality = Quality{
      .count = 100, .class_count = 10, .metrics = {standard_metric("top1", 0.9, {{0.83, 0.94}})}};
  record.context = Context{.cpu_count = 4};
  record.telemetry = TelemetrySummary{.process_cpu_percent = 390, .system_cpu_percent = 99};
  Run run{.cuda_graph = true, .startup = {.warm_up_settled = true}, .timing = record.timing};
  run.timing->rate_hz = 30;
  run.timing->deadline_misses = 0;
  run.telemetry = {.swapped_pages = 3,
                   .other_gpu_processes = 0,
                   .power_modes = {"MAXN"},
                   .throttle_reasons = std::vector<std::string>()};
  for (int i = 0; i < 500; ++i) run.samples.latency_ms.push_back(5 + 0.01 * (i % 7));
  record.runs = {run, run};
  return record;
}

std::vector<std::string> ids(const Record& record) {
  std::vector<std::string> found;
  for (const Finding& finding : find_all(record)) found.push_back(finding.id);
  return found;
}

TEST(Findings, AHealthyOrEmptyRecordHasNone) {
  EXPECT_THAT(ids(healthy()), IsEmpty());
  EXPECT_THAT(ids({}), IsEmpty());
}

TEST(Findings, EachFaultFiresItsRuleAndNoOther) {
  const auto scale = [](const std::function<double(int)>& factor) {
    return [=](Record& r) {
      for (int i = 0; i < 500; ++i) r.runs[1].samples.latency_ms[i] *= factor(i);
    };
  };
  const std::vector<std::pair<std::string, std::function<void(Record&)>>> faults = {
      {"nan-output", [](Record& r) { r.output_check->non_finite = {"y"}; }},
      {"nan-output", [](Record& r) { r.quality->non_finite_count = 1; }},
      {"constant-output", [](Record& r) { r.output_check->constant = true; }},
      {"quality-at-chance", [](Record& r) { r.quality->metrics[0].interval = {0.05, 0.17}; }},
      {"cpu-fallback", [](Record& r) { r.runtime->cpu_fallback_count = 2; }},
      {"compile-failed", [](Record& r) { r.runtime->settings["compile_failure"] = "why"; }},
      {"graph-capture-failed", [](Record& r) { r.runtime->cuda_graph_failure = "why"; }},
      {"graph-capture-failed", [](Record& r) { r.runs[1].cuda_graph = false; }},
      {"other-gpu-user", [](Record& r) { r.runs[1].telemetry.other_gpu_processes = 1; }},
      {"swapping", [](Record& r) { r.runs[0].telemetry.swapped_pages = 9000; }},
      {"power-mode-changed", [](Record& r) { r.runs[1].telemetry.power_modes = {"15W"}; }},
      {"gpu-throttled",
       [](Record& r) { r.runs[0].telemetry.throttle_reasons->emplace_back("temperature"); }},
      {"cpu-contention", [](Record& r) { r.telemetry->process_cpu_percent = 200; }},
      {"deadline-missed", [](Record& r) { r.runs[0].timing->deadline_misses = 1; }},
      {"latency-drift", scale([](int i) { return 1 + i / 2000.0; })},
      {"two-peaked-latency", scale([](int i) { return i % 3 == 0 ? 2 : 1; })},
      {"warm-up-unsettled", [](Record& r) { r.runs[0].startup.warm_up_settled = false; }},
      {"imprecise-timing", [](Record& r) { r.timing->p50_ci_ms = {4, 6}; }},
      {"too-few-samples", [](Record& r) { r.timing->p99_ms.reset(); }}};
  for (const auto& [id, spoil] : faults) {
    Record record = healthy();
    spoil(record);
    EXPECT_THAT(ids(record), ElementsAre(id));
  }
}

TEST(Findings, ThrottlingIsFoundWhileTheReportedClockStaysFlat) {
  Record record{.probe = Probe{.device = "cuda:0", .sustained = Sustained()}, .runs = {{}}};
  for (int i = 0; i < 50; ++i) {
    record.probe->sustained->at_s.push_back(i);
    record.probe->sustained->tops.push_back(119 - i % 2);
    record.runs[0].timeline.push_back({.at_s = 1.0 * i, .gpu_clock_mhz = 1575});
  }
  EXPECT_THAT(ids(record), IsEmpty());
  std::fill_n(record.probe->sustained->tops.rbegin(), 30, 111);
  EXPECT_THAT(find_all(record).at(0).evidence, HasSubstr("stayed at 1,575 MHz"));
}

TEST(Findings, ACpuThatRunsSlowerThanItReports) {
  Record record{.probe = Probe{.cpu = CpuProbe{.clocks = {{0, 2590, 2601}, {1, 3600, {}}}}}};
  EXPECT_THAT(ids(record), IsEmpty());
  record.probe->cpu->clocks[0].measured_mhz = 649;
  EXPECT_THAT(ids(record), ElementsAre("cpu-slower-than-reported"));
}

TEST(Findings, TheGravestComeFirst) {
  Record record = healthy();
  record.runtime->cpu_fallback_count = 1;
  record.runtime->inner_copy_count = 0;
  record.runs[0].telemetry.swapped_pages = 9000;
  record.output_check->non_finite = {"y"};
  EXPECT_THAT(ids(record), ElementsAre("nan-output", "swapping", "cpu-fallback"));
}

}  // namespace
}  // namespace headroom
