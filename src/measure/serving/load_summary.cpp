
#include "base/clock.h"
#include "base/secrets.h"
#include "base/stats/descriptive.h"
#include "measure/serving/load.h"

namespace headroom {
namespace {

constexpr size_t max_errors = 5;
// Infinity would also spoil a quantile that lies just on the last whole answer.
constexpr double never_ms = 1e200;

Number ttft_ms(const Answer& answer) { return to_ms(answer.chunks_ns.front() - answer.due_ns); }
Number latency_ms(const Answer& answer) { return to_ms(answer.chunks_ns.back() - answer.due_ns); }

// An answer that came in one piece tells nothing of the time between its tokens.
Number tpot_ms(const Answer& answer) {
  if (!(answer.output_tokens > 1) || answer.chunks_ns.size() < 2) return {};
  return to_ms(answer.chunks_ns.back() - answer.chunks_ns.front()) /
         static_cast<double>(*answer.output_tokens - 1);
}

// A request that failed counts as slower than any other, so that no figure gains by it.
class RequestTimes {
 public:
  RequestTimes(const std::vector<Answer>& answers,
               const std::function<Number(const Answer&)>& time_of) {
    for (const Answer& answer : answers) {
      if (const Number ms = answer.failure ? never_ms : time_of(answer)) sorted_.push_back(*ms);
    }
    std::ranges::sort(sorted_);
  }

  Number at(double fraction) const {
    return sorted_.empty() ? Number() : finite(quantile_of_sorted(sorted_, fraction));
  }
  Number average() const { return sorted_.empty() ? Number() : finite(mean(sorted_)); }

 private:
  static Number finite(double value) { return value < 1e100 ? value : Number(); }

  std::vector<double> sorted_;
};

// It is unknown unless the server counted for every answer.
Number mean_count(const std::vector<Answer>& answers,
                  const std::function<Number(const Answer&)>& count_of) {
  if (answers.empty() ||
      !all_of(answers, [&](const Answer& answer) { return count_of(answer).has_value(); }))
    return {};
  return sum_of(answers, [&](const Answer& answer) { return count_of(answer).value(); }) /
         static_cast<double>(answers.size());
}

// Most servers do not count the reasoning apart, so it has its chunks' share of the tokens.
Number reasoning_tokens(const Answer& answer) {
  if (answer.reasoning_tokens > 0 || !answer.output_tokens) return answer.reasoning_tokens;
  return static_cast<double>(*answer.output_tokens * answer.reasoning_chunks) /
         static_cast<double>(answer.chunks_ns.size());
}

int64_t most_at_once(const std::vector<Answer>& answers) {
  std::vector<std::pair<int64_t, int>> changes;
  for (const Answer& answer : answers) {
    changes.emplace_back(answer.chunks_ns.front(), 1);
    changes.emplace_back(answer.chunks_ns.back() + 1, -1);
  }
  std::ranges::sort(changes);
  int64_t most = 0;
  int64_t open = 0;
  for (const auto& [at_ns, change] : changes) most = std::max(most, open += change);
  return most;
}

void count_failures(const LoadPlan& plan, const std::vector<Answer>& answers, ServingLoad& load) {
  load.failed = load.refused = load.cut_off = 0;
  for (const Answer& answer : answers) {
    if (!answer.failure) continue;
    ++*load.failed;
    if (answer.status != 0) ++*(answer.status == 200 ? load.cut_off : load.refused);
    // A server may quote the key that it refuses.
    const std::string error = redact(
        plan.api_key.empty() ? *answer.failure : replace_all(*answer.failure, plan.api_key, "***"));
    if (load.errors.size() < max_errors && !contains(load.errors, error))
      load.errors.push_back(error);
  }
}

void add_times(const std::vector<Answer>& answers, ServingLoad& load) {
  const RequestTimes first(answers, ttft_ms);
  const RequestTimes later(answers, tpot_ms);
  const RequestTimes whole(answers, latency_ms);
  std::tie(load.ttft_mean_ms, load.ttft_p50_ms, load.ttft_p90_ms, load.ttft_p99_ms) =
      std::tuple(first.average(), first.at(0.5), first.at(0.9), first.at(0.99));
  std::tie(load.tpot_mean_ms, load.tpot_p50_ms, load.tpot_p90_ms, load.tpot_p99_ms) =
      std::tuple(later.average(), later.at(0.5), later.at(0.9), later.at(0.99));
  std::tie(load.latency_p50_ms, load.latency_p90_ms, load.latency_p99_ms) =
      std::tuple(whole.at(0.5), whole.at(0.9), whole.at(0.99));
  if (any_of(answers, [](const Answer& answer) { return answer.reasoning_chunks > 0; })) {
    load.answer_p50_ms =
        RequestTimes(answers, [](const Answer& answer) {
          return answer.answer_ns ? to_ms(*answer.answer_ns - answer.due_ns) : never_ms;
        }).at(0.5);
  }
  std::vector<double> gaps_ms;
  for (const Answer& answer : answers) {
    for (size_t i = 1; i < answer.chunks_ns.size(); ++i)
      gaps_ms.push_back(to_ms(answer.chunks_ns[i] - answer.chunks_ns[i - 1]));
  }
  if (gaps_ms.empty()) return;
  std::ranges::sort(gaps_ms);
  load.gap_p50_ms = quantile_of_sorted(gaps_ms, 0.5);
  load.gap_p99_ms = quantile_of_sorted(gaps_ms, 0.99);
}

}  // namespace

ServingLoad summarize_load(const LoadPlan& plan, const LoadResult& result,
                           const RequestLimits& limits) {
  ServingLoad load{plan.rate_per_s ? Count() : plan.clients, plan.rate_per_s,
                   std::ssize(result.answers)};
  count_failures(plan, result.answers, load);
  add_times(result.answers, load);
  const std::vector<Answer> whole =
      filtered(result.answers, [](const Answer& answer) { return !answer.failure; });
  const double duration_s = std::max(to_seconds(result.end_ns - result.start_ns), 1e-9);
  load.duration_s = duration_s;
  load.client_busy_share = std::min(1.0, result.client_cpu_s / duration_s);
  load.requests_per_s = static_cast<double>(whole.size()) / duration_s;
  load.prompt_tokens = mean_count(whole, &Answer::prompt_tokens);
  load.cached_tokens = mean_count(whole, &Answer::cached_tokens);
  load.output_tokens = mean_count(whole, &Answer::output_tokens);
  load.reasoning_tokens = mean_count(whole, reasoning_tokens);
  if (load.output_tokens || whole.empty())
    load.output_tokens_per_s = load.output_tokens.value_or(0) * *load.requests_per_s;
  load.ended_early = count_if(whole, [&](const Answer& answer) {
    return answer.output_tokens.value_or(INT64_MAX) < plan.output_tokens;
  });
  load.most_streaming = most_at_once(whole);
  const auto is_good = [&](const Answer& answer) {
    const auto within = [](Number ms, Number limit) { return !limit || (ms && ms <= limit); };
    return within(ttft_ms(answer), limits.ttft_ms) && within(tpot_ms(answer), limits.tpot_ms) &&
           within(latency_ms(answer), limits.latency_ms);
  };
  if (limits.ttft_ms || limits.tpot_ms || limits.latency_ms)
    load.goodput_per_s = static_cast<double>(count_if(whole, is_good)) / duration_s;
  return load;
}

bool kept_up(const LoadResult& result) {
  std::vector<double> due_s;
  std::vector<double> latency_s;
  for (const Answer& answer : result.answers) {
    if (answer.failure) return false;
    due_s.push_back(to_seconds(answer.due_ns - result.start_ns));
    latency_s.push_back(latency_ms(answer).value() / 1e3);
  }
  // A server that is a tenth too slow makes each later request wait a tenth of a second more for
  // each second.
  return due_s.size() < 3 || slope(due_s, latency_s) < 0.1;
}

}  // namespace headroom
