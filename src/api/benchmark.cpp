#include "api/boundary.h"
#include "app/run/run.h"
#include "base/clock.h"
#include "hardware/platform/host.h"
#include "measure/stopping.h"
#include "measure/summary.h"
#include "record/serialize.h"

namespace headroom::api {
namespace {

constexpr double warm_up_window_s = 0.1;
constexpr double warm_up_limit_s = 10;

class Callable final : public Workload {
 public:
  explicit Callable(const std::function<void()>& work) : work_(work) {}
  void run() override { work_(); }

 private:
  const std::function<void()>& work_;
};

void check_options(const BenchmarkOptions& options) {
  const auto is_a_time = [](double seconds) { return seconds >= 0 && seconds <= 1e7; };
  if (options.iterations.value_or(1) < 1) throw InputError("iterations must be at least 1");
  if (options.duration_s == 0.0 || !is_a_time(options.duration_s.value_or(1)))
    throw InputError("duration_s must be above 0, and at most 1e7");
  if (!is_a_time(options.warm_up_s.value_or(0)))
    throw InputError("warm_up_s must be from 0 to 1e7");
}

}  // namespace

Record benchmark(const std::function<void()>& work, const BenchmarkOptions& options) {
  Outcome outcome{{.kind = "callable", .name = options.name}, {}};
  headroom::Record& record = outcome.record;
  with_public_errors([&] {
    check_options(options);
    record.context = describe_host(SystemFiles());
  });
  Callable callable(work);
  const int64_t origin_ns = now_ns();
  if (options.warm_up_s) {
    warm_up_for(callable, to_ns(*options.warm_up_s));
  } else {
    warm_up_until_stable(callable, to_ns(warm_up_window_s), to_ns(warm_up_limit_s));
  }
  LimitRule rule({options.iterations, options.duration_s});
  const auto log = SampleLog::make();
  time_back_to_back(callable, rule, *log);
  return Record::parse(with_public_errors([&] {
    const Latencies latencies = latencies_in({log.get(), 1});
    record.timing = summarize({.scope = "callable", .stop_reason = rule.reason()}, {&latencies});
    Run& run = record.runs.emplace_back();
    run.timing = record.timing;
    run.samples = samples_to_keep(latencies, origin_ns);
    judge_record({}, outcome);
    return record_text(record);
  }));
}

}  // namespace headroom::api
