#include "app/tune/standings.h"

#include <cmath>

#include "base/stats/descriptive.h"
#include "record/requirement.h"
#include "record/serialize.h"

namespace headroom {
namespace {

Number energy_per_sample_j(const Record& record) {
  if (!record.energy || !record.energy->per_inference_j) return {};
  return *record.energy->per_inference_j / static_cast<double>(record.timing.value().batch);
}

template <typename Read>
Number median_of(const std::vector<const Record*>& records, const Read& read) {
  std::vector<double> values;
  for (const Record* record : records) {
    if (const Number value = read(*record)) values.push_back(*value);
  }
  return values.empty() ? Number() : median(values);
}

// Returns the entry's full timings, or else its brief one.
template <typename Entry>
std::vector<const Record*> timings_of(const Entry& entry) {
  std::vector<const Record*> records;
  for (const Record& round : entry.rounds) records.push_back(&round);
  if (records.empty() && entry.brief) records.push_back(&*entry.brief);
  return records;
}

bool takes_part(const Candidate& one) {
  return one.status != "failed" && one.p50_ms && (one.quality || one.cosine);
}

// Rounding in FP32 is no loss of quality.
Number quality_of(const Candidate& one) {
  return one.quality ? merit(*one.quality) : std::round(*one.cosine * 1e4);
}

bool beats(const Candidate& a, const Candidate& b) {
  bool is_better = false;
  for (const auto& [lower, higher] : {std::pair(a.p50_ms, b.p50_ms),
                                      {b.samples_per_s, a.samples_per_s},
                                      {a.pipeline_p50_ms, b.pipeline_p50_ms},
                                      {b.pipeline_samples_per_s, a.pipeline_samples_per_s},
                                      {quality_of(b), quality_of(a)},
                                      {a.energy_per_sample_j, b.energy_per_sample_j}}) {
    if (!lower || !higher) continue;
    if (*lower > *higher) return false;
    is_better |= *lower < *higher;
  }
  return is_better;
}

}  // namespace

void mark_front(std::vector<Candidate>& candidates) {
  for (Candidate& one : candidates) {
    // A brief timing that was lucky does not push a finalist off.
    one.on_front =
        takes_part(one) && none_of(candidates, [&](const Candidate& other) {
          return takes_part(other) && (other.runs > 0 || one.runs == 0) && beats(other, one);
        });
  }
}

bool is_scored(const std::string& key) {
  return key.starts_with("quality.") || key.starts_with("fidelity.") ||
         key.starts_with("optimization.");
}

Number latency_below(const std::string& key, const Record& timed) {
  const Texts steps = split(key, '.');
  if (steps.size() != 2 ||
      !contains(Texts{"p50_ms", "p90_ms", "p99_ms", "max_ms", "mean_ms"}, steps[1]))
    return {};
  if (steps[0] == "pipeline" && timed.pipeline) return typical_ms(*timed.pipeline);
  return steps[0] == "timing" ? typical_ms(timed.timing.value()) : Number();
}

void Standings::Entry::end(const char* how, std::string why) {
  if (is_open()) std::tie(status, reason) = std::pair(how, std::move(why));
}

Standings::Standings(const std::vector<Variant>& variants, Goal goal) : goal_(std::move(goal)) {
  for (const Variant& variant : variants) entries_.push_back({&variant});
}

Standings::Entries Standings::everyone() {
  Entries all;
  for (Entry& entry : entries_) all.push_back(&entry);
  return all;
}

Standings::Entries Standings::having(std::string Variant::* group, const std::string& name) {
  Entries found;
  for (Entry& entry : entries_) {
    if (entry.variant->*group == name) found.push_back(&entry);
  }
  return found;
}

Texts Standings::groups(std::string Variant::* group) const {
  Texts names;
  for (const Entry& entry : entries_) {
    if (names.empty() || names.back() != entry.variant->*group)
      names.push_back(entry.variant->*group);
  }
  return names;
}

const Record* Standings::score_of(const Entry& entry) const {
  if (entry.score) return &*entry.score;
  return find_value(family_scores_, entry.variant->family);
}

Record Standings::whole(const Entry& entry, const Record& timed) const {
  Record record = timed;
  const Record* score = score_of(entry);
  record.quality = score != nullptr ? score->quality : std::nullopt;
  record.outputs = score != nullptr ? score->outputs : std::nullopt;
  record.fidelity = score != nullptr ? score->fidelity : std::nullopt;
  // With several graphs, the fidelity of the whole is that of no one step.
  if (!record.optimization.empty() && record.optimization.back().graph == main_graph)
    record.optimization.back().fidelity = record.fidelity;
  return record;
}

Number Standings::value(const Entry& entry, const Record& timed) const {
  if (goal_.key == energy_per_sample) return energy_per_sample_j(timed);
  Record lean = whole(entry, timed);
  lean.runs.clear();
  const Json found = value_at(lean, goal_.key);
  if (found.is_number()) return found.get<double>();
  // A brief timing has too few samples for its percentiles.
  return entry.rounds.empty() ? latency_below(goal_.key, timed) : Number();
}

double Standings::cost(const Entry& entry) const {
  const Number middle =
      median_of(timings_of(entry), [&](const Record& timed) { return value(entry, timed); });
  return !middle ? INFINITY : goal_.maximize ? -*middle : *middle;
}

double Standings::best_cost(const Entries& entries) const {
  double best = INFINITY;
  for (const Entry* entry : entries) {
    if (entry->is_open()) best = std::min(best, cost(*entry));
  }
  return best;
}

std::map<std::string, std::vector<RequirementResult>> Standings::missed_limits(
    const Entry& entry) const {
  std::map<std::string, std::vector<RequirementResult>> misses;
  for (const Record& round : goal_.limits.empty() ? std::span<const Record>() : entry.rounds) {
    const Json json = round;
    for (const std::string& limit : goal_.limits) {
      const Requirement requirement(limit);
      const RequirementResult result = requirement.check(json);
      if (!is_scored(requirement.key()) && !result.met) misses[limit].push_back(result);
    }
  }
  return misses;
}

std::optional<size_t> Standings::winner() const {
  std::optional<size_t> best;
  for (size_t i = 0; i < entries_.size(); ++i) {
    const Entry& entry = entries_[i];
    if (!entry.is_open() || entry.rounds.empty()) continue;
    // A search that was cut short may not have had the rounds to rule it out.
    const bool mostly_misses = any_of(missed_limits(entry), [&](const auto& limit) {
      return 2 * limit.second.size() >= entry.rounds.size();
    });
    if (!mostly_misses && (!best || cost(entry) < cost(entries_[*best]))) best = i;
  }
  return best;
}

Record Standings::winning_record() const {
  const Entry& entry = entries_[winner().value()];
  std::vector<std::pair<std::pair<size_t, Number>, const Record*>> ranked;
  for (const Record& round : entry.rounds) {
    const Json json = whole(entry, round);
    const size_t misses = count_if(goal_.limits, [&](const std::string& limit) {
      return !Requirement(limit).check(json).met;
    });
    const double middle = goal_.maximize ? -cost(entry) : cost(entry);
    ranked.push_back({{misses, std::abs(value(entry, round).value_or(INFINITY) - middle)}, &round});
  }
  return whole(entry, *std::ranges::min(ranked).second);
}

Search Standings::summary() const {
  Search search{goal_.key, goal_.maximize, goal_.limits, exhaustive_};
  search.out_of_time = out_of_time_;
  if (const auto index = winner()) search.winner = entries_[*index].variant->name;
  for (const Entry& entry : entries_) {
    Candidate& one = search.candidates.emplace_back(Candidate{entry.variant->name, entry.status});
    if (!entry.reason.empty()) one.reason = entry.reason;
    if (entry.is_open())
      one.status = !entry.rounds.empty() ? "finalist" : entry.brief ? "dropped" : "untried";
    if (entry.is_open() && one.status == "dropped")
      one.reason = "others were ahead after a brief timing";
    if (one.name == search.winner) one.status = "winner";
    one.runs = std::ssize(entry.rounds);
    const auto timed = timings_of(entry);
    one.objective = median_of(timed, [&](const Record& record) { return value(entry, record); });
    one.p50_ms = median_of(timed, [](const Record& record) { return typical_ms(*record.timing); });
    one.p99_ms = median_of(timed, [](const Record& record) { return record.timing->p99_ms; });
    one.samples_per_s =
        median_of(timed, [](const Record& record) { return record.timing->samples_per_s; });
    one.pipeline_p50_ms = median_of(timed, [](const Record& record) {
      return record.pipeline ? typical_ms(*record.pipeline) : Number();
    });
    one.pipeline_samples_per_s = median_of(timed, [](const Record& record) {
      return record.pipeline ? record.pipeline->samples_per_s : Number();
    });
    one.energy_per_sample_j = median_of(timed, energy_per_sample_j);
    const Record* score = timed.empty() ? nullptr : score_of(entry);
    if (score != nullptr) one.quality = headline(score->quality);
    if (score != nullptr && score->fidelity) one.cosine = score->fidelity->cosine;
  }
  mark_front(search.candidates);
  return search;
}

}  // namespace headroom
