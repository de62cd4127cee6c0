#include <fmt/format.h>

#include "analysis/explain/findings.h"
#include "record/units.h"

namespace headroom {
namespace {

// Below these, one run does not tell two apart.
constexpr double drop_margin = 0.02;
constexpr double latency_margin = 0.1;
constexpr double rate_margin = 0.05;

struct Edge {
  bool is_first = false;
  std::string reason;
};

// The highest percentile that both have samples for.
std::tuple<const char*, double, double> comparable_latencies(const Durations& a,
                                                             const Durations& b) {
  for (const auto& [name, field] :
       {std::pair("p99", &Durations::p99_ms), {"p90", &Durations::p90_ms}}) {
    if (a.*field && b.*field) return {name, *(a.*field), *(b.*field)};
  }
  return {"mean", a.mean_ms.value_or(0), b.mean_ms.value_or(0)};
}

// Drops count first, then latency, then the rate that there is to spare.
std::optional<Edge> edge_between(const IsolationTrial& a, const IsolationTrial& b) {
  const auto edge = [&](bool is_first, const std::string& what, std::string of_a,
                        std::string of_b) {
    if (!is_first) std::swap(of_a, of_b);
    return Edge{is_first, fmt::format("{} {}, against {} with {}", what, of_a, of_b,
                                      (is_first ? b : a).name)};
  };
  const Durations& first = a.latency.value();
  const Durations& second = b.latency.value();
  const auto offered = static_cast<double>(std::max(first.count, a.dropped.value()));
  if (static_cast<double>(std::abs(*a.dropped - b.dropped.value())) >
      std::max(2.0, drop_margin * offered))
    return edge(a.dropped < b.dropped, "it drops", format_count(*a.dropped) + " frames",
                format_count(*b.dropped) + " frames");
  const auto [name, of_a, of_b] = comparable_latencies(first, second);
  if (std::min(of_a, of_b) < (1 - latency_margin) * std::max(of_a, of_b))
    return edge(of_a < of_b, fmt::format("its {} latency is", name), format_ms(of_a),
                format_ms(of_b));
  const auto [slower, faster] = std::minmax({a.frames_per_s.value(), b.frames_per_s.value()});
  if (slower >= (1 - rate_margin) * faster) return {};
  return edge(a.frames_per_s > b.frames_per_s, "it reaches",
              format_quantity(a.frames_per_s, "frames/s"),
              format_quantity(b.frames_per_s, "frames/s"));
}

}  // namespace

void recommend_isolation(Flow& flow) {
  const IsolationTrial* best = nullptr;
  for (const IsolationTrial& trial : flow.trials) {
    if (trial.failure) continue;
    if (const auto edge = best != nullptr ? edge_between(trial, *best) : Edge{true};
        edge && edge->is_first)
      best = &trial;
  }
  if (best == nullptr) return;
  std::string reasons;
  for (const IsolationTrial& other : flow.trials) {
    if (other.failure || &other == best) continue;
    const auto edge = edge_between(*best, other);
    reasons += (reasons.empty() ? "" : "; ") +
               (edge && edge->is_first ? edge->reason
                                       : fmt::format("{} is not clearly better", other.name));
  }
  flow.recommended = best->name;
  flow.recommendation_reason = reasons.empty() ? "no other could be measured" : reasons;
}

}  // namespace headroom
