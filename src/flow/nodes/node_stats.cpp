#include "flow/nodes/node_stats.h"

#include "base/clock.h"
#include "base/secrets.h"

namespace headroom::flow {
namespace {

template <typename Value>
Value& entry_named(std::vector<std::pair<std::string, Value>>& entries, const std::string& name) {
  for (auto& [key, value] : entries) {
    if (key == name) return value;
  }
  return entries.emplace_back(name, Value()).second;
}

}  // namespace

void StageTimes::add(const std::string& stage, int64_t duration_ns) {
  entry_named(stages, stage) += duration_ns;
}

Durations summarize(const DurationCounts& counts) {
  if (counts.count() == 0) return {};
  const auto percentile = [&](double fraction) {
    const Count duration_ns = counts.quantile_ns(fraction);
    return duration_ns ? to_ms(*duration_ns) : Number();
  };
  return {counts.count(),   to_ms(counts.sum_ns()) / static_cast<double>(counts.count()),
          percentile(0.5),  percentile(0.9),
          percentile(0.99), to_ms(counts.max_ns())};
}

void NodeStats::add_wait(int64_t duration_ns) {
  const std::scoped_lock lock(mutex_);
  counts_.waits.add(duration_ns);
}

void NodeStats::add_frame(const Frame& frame, size_t input, const StageTimes& times,
                          Count objects) {
  const int64_t done_ns = now_ns();
  const std::scoped_lock lock(mutex_);
  PerInput& own = counts_.inputs[input];
  if (own.frames++ == 0) own.first_ns = own.last_ns = done_ns;
  own.longest_gap_ns = std::max(own.longest_gap_ns, done_ns - own.last_ns);
  is_lost = has_fault_ = false;
  own.last_ns = done_ns;
  counts_.is_live = frame.is_live && !frame.is_sporadic;
  if (times.counts_latency) counts_.latencies.add(done_ns - frame.captured_ns);
  counts_.work.add(times.total_ns());
  counts_.busy_ns[0] += times.thread_ns[0] / (times.concurrency * times.batch);
  counts_.busy_ns[1] += times.thread_ns[1];
  counts_.batches += 1 / static_cast<double>(times.batch);
  for (const auto& [name, duration_ns] : times.stages)
    entry_named(counts_.stages, name).add(duration_ns);
  if (objects) counts_.objects = counts_.objects.value_or(0) + *objects;
}

void NodeStats::add_dropped(size_t input, int64_t count) {
  const std::scoped_lock lock(mutex_);
  counts_.inputs[input].dropped += count;
}

void NodeStats::add_wasted(int64_t duration_ns) {
  const std::scoped_lock lock(mutex_);
  counts_.busy_ns[0] += duration_ns;
}

void NodeStats::begin_fault(const std::string& why, double least_shown_s) {
  constexpr size_t longest_fault = 1000;
  const std::scoped_lock lock(mutex_);
  fault_ = redact(why).substr(0, longest_fault);
  fault_shown_until_ns_ = now_ns() + to_ns(least_shown_s);
  has_fault_ = true;
}

void NodeStats::end_fault() {
  const std::scoped_lock lock(mutex_);
  has_fault_ = false;
}

Text NodeStats::fault(bool is_source) const {
  constexpr int64_t fewest_periods = 5;
  const std::scoped_lock lock(mutex_);
  if (has_fault_ || now_ns() < fault_shown_until_ns_) return fault_;
  const PerInput* own = find_value(counts_.inputs, size_t{0});
  if (!is_source || !counts_.is_live || own == nullptr || ended_ns != 0) return {};
  const int64_t silence_ns = now_ns() - own->last_ns;
  const int64_t period_ns = (own->last_ns - own->first_ns) / std::max<int64_t>(1, own->frames - 1);
  if (silence_ns < std::max(to_ns(1), fewest_periods * period_ns)) return {};
  return fmt::format("it has given no frame for {:.0f} s", to_seconds(silence_ns));
}

Count NodeStats::patience_ns() const {
  const std::scoped_lock lock(mutex_);
  return counts_.work.count() > 0 ? std::max(to_ns(1.5), 3 * counts_.work.max_ns()) : Count();
}

DurationCounts NodeStats::latencies() const {
  const std::scoped_lock lock(mutex_);
  return counts_.latencies;
}

void NodeStats::reset() {
  const std::scoped_lock lock(mutex_);
  counts_ = {};
  malformed = non_finite = restarts = 0;
}

void NodeStats::write(const TimeSpan& span, FlowNode& node) const {
  if (const char* name = decoder) node.decoder = name;
  const double duration_s = span.duration_s;
  std::unique_lock lock(mutex_);
  const Counts counts = counts_;
  lock.unlock();

  PerInput most;
  for (const auto& [index, input] : counts.inputs) {
    if (input.frames > most.frames) most = input;
    node.dropped = std::max(node.dropped, input.dropped);
  }
  node.frames = most.frames;
  node.malformed = malformed;
  node.non_finite = non_finite;
  node.lost = is_lost;
  node.restarts = restarts;
  if (counts.waits.count() > 0) node.queue_wait = summarize(counts.waits);
  if (most.frames == 0 || duration_s <= 0) return;

  const auto frames = static_cast<double>(most.frames);
  node.frames_per_s = frames / duration_s;
  if (counts.is_live) {
    // Another model's last frames do not count against this node, but its source's silence does.
    const int64_t end_ns = std::max(span.sources_end_ns, most.last_ns);
    node.frames_per_s = frames / to_seconds(end_ns - span.start_ns);
    // N frames that keep their pace are N - 1 periods apart.
    if (most.last_ns > most.first_ns)
      node.frames_per_s =
          std::min(*node.frames_per_s, (frames - 1) / to_seconds(most.last_ns - most.first_ns));
    if (node.role == "source")
      node.longest_silence_s = to_seconds(
          std::max(most.longest_gap_ns,
                   (ended_ns != 0 ? ended_ns.load() : span.sources_end_ns) - most.last_ns));
  }
  node.busy_share = std::min(1.0, to_seconds(std::ranges::max(counts.busy_ns)) / duration_s);
  node.work = summarize(counts.work);
  node.latency = summarize(counts.latencies);
  if (counts.objects) node.objects_per_frame = static_cast<double>(*counts.objects) / frames;
  if (counts.batches < frames && counts.inputs.size() == 1)
    node.frames_per_batch = frames / counts.batches;
  for (const auto& [name, durations] : counts.stages)
    node.stages.push_back({summarize(durations), name});
}

}  // namespace headroom::flow
