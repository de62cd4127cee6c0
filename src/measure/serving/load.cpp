#include "measure/serving/load.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "measure/serving/http_streams.h"

namespace headroom {
namespace {

double thread_cpu_s() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return static_cast<double>(used.tv_sec) + to_seconds(used.tv_nsec);
}

// The gaps are scaled to their mean, so that a short load has the rate that it is named for.
std::vector<double> poisson_arrivals_s(size_t count, double rate_per_s) {
  std::mt19937_64 random(0);  // NOLINT(cert-msc51-cpp): every run gets the same arrivals.
  std::exponential_distribution<double> gap;
  std::vector<double> times = {0};
  while (times.size() <= count) times.push_back(times.back() + gap(random));
  const double scale = static_cast<double>(count) / rate_per_s / times.back();
  times.pop_back();
  for (double& time : times) time *= scale;
  return times;
}

// Each stream takes a descriptor, and a shell's usual limit is 1,024.
void allow_all_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

LoadResult apply_load(const LoadPlan& plan, Progress& progress) {
  if (plan.rate_per_s || plan.clients > 256) allow_all_descriptors();
  const size_t count = plan.bodies.size();
  const std::vector<double> arrivals_s =
      plan.rate_per_s ? poisson_arrivals_s(count, *plan.rate_per_s) : std::vector<double>();
  std::vector<AnswerReader> readers;
  readers.reserve(count);
  LoadResult result;
  HttpStreams streams(plan.api_key, plan.stall_timeout_s);
  const auto send = [&](int64_t due_ns) {
    const std::string& body = plan.bodies[readers.size()];
    AnswerReader& reader = readers.emplace_back(due_ns);
    streams.start({plan.url, body, std::bind_front(&AnswerReader::take, &reader),
                   [&](long status, const std::string& failure) {
                     result.answers.push_back(reader.finish(status, failure));
                     result.end_ns = now_ns();
                   }});
  };
  const double cpu_before_s = thread_cpu_s();
  result.end_ns = result.start_ns = now_ns();
  const auto next_due_ns = [&] {
    if (readers.size() == count) return INT64_MAX;
    if (plan.rate_per_s) return result.start_ns + to_ns(arrivals_s[readers.size()]);
    return std::cmp_less(streams.open_count(), plan.clients) ? result.end_ns : INT64_MAX;
  };
  for (size_t shown = SIZE_MAX; result.answers.size() < count && interrupting_signal() == 0;) {
    if (std::exchange(shown, result.answers.size()) != result.answers.size())
      progress.update(plan.label, static_cast<double>(shown) / static_cast<double>(count));
    while (next_due_ns() <= now_ns()) send(next_due_ns());
    streams.serve_until(next_due_ns());
  }
  result.client_cpu_s = thread_cpu_s() - cpu_before_s;
  std::ranges::stable_sort(result.answers, {}, &Answer::due_ns);
  return result;
}

}  // namespace headroom
