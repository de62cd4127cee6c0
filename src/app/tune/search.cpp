#include "app/tune/search.h"

#include <cmath>

#include "analysis/explain/findings.h"
#include "analysis/explain/rules.h"
#include "record/requirement.h"
#include "record/serialize.h"
#include "record/units.h"

namespace headroom {
namespace {

// One brief timing can be off by half on a busy machine. The best of three is off by far less.
constexpr int heats = 3;
constexpr double worth_a_heat = 2;
constexpr double clear_loser = 1.6;
constexpr double finalist_margin = 1.2;
constexpr double round_margin = 1.25;
constexpr size_t most_finalists = 4;
// Past this, threads and graphs cost too little for their absence to halve the time.
constexpr double long_run_ms = 20;

std::string describe_miss(const RequirementResult& result) {
  const Json& value = result.value;
  return result.expression + (value.is_null()           ? ", which has no value"
                              : value.is_number_float() ? ", at " + format_number(value)
                                                        : ", at " + dump_json(value));
}

}  // namespace

// Lines are first compared at this batch size, which is the likeliest to be near the best.
Searcher::Entry* Searcher::lead_of(const std::string& line) {
  const Entries all = having(&Variant::line, line);
  return all[goal_.favours_batches() ? all.size() / 2 : 0];
}

bool Searcher::is_behind(double cost, double best, double factor) const {
  if (std::isinf(best)) return false;
  // A score has no noise to allow for.
  if (is_scored(goal_.key)) return cost > best;
  return cost > (best < 0 ? best / factor : best * factor);
}

void Searcher::screen(Entry& entry) {
  if (!entry.is_open() || entry.brief) return;
  Attempt attempt = bench_.screen(*entry.variant, entry.heats++);
  entry.brief = std::move(attempt.record);
  if (!entry.brief) return entry.end("failed", attempt.failure);
  if (goal_.needs_pipeline() && !entry.brief->pipeline)
    return entry.end("failed", why_no_pipeline_figure(*entry.brief));
  for (const std::string& limit : exhaustive_ ? Texts() : goal_.limits) {
    const Requirement requirement(limit);
    const std::string& key = requirement.key();
    const double allowance =
        key.ends_with("p99_ms") || key.ends_with("max_ms") ? 1.1 : round_margin;
    const Number latency_ms = latency_below(key, *entry.brief);
    if (!(latency_ms > allowance * requirement.upper_bound().value_or(INFINITY))) continue;
    entry.end("missed", fmt::format("{}, with a median of {}", limit, format_ms(latency_ms)));
    for (Entry* larger : having(&Variant::line, entry.variant->line)) {
      if (larger > &entry) larger->end("missed", limit + ", as a smaller batch did");
    }
  }
}

// Returns whether the entry's quality is good enough.
bool Searcher::score(Entry& entry) {
  if (!entry.score) {
    Attempt attempt = bench_.score(*entry.variant);
    entry.score = std::move(attempt.record);
    if (!entry.score) {
      entry.end("failed", attempt.failure);
      return false;
    }
    family_scores_.emplace(entry.variant->family, *entry.score);
  }
  const Json json = *entry.score;
  for (const std::string& limit : goal_.limits) {
    const Requirement requirement(limit);
    const RequirementResult result = requirement.check(json);
    if (is_scored(requirement.key()) && !result.met) entry.end("missed", describe_miss(result));
  }
  Record judged{.findings = find_all(*entry.score)};
  std::erase_if(judged.findings,
                [](const Finding& one) { return one.severity != severity::error; });
  if (const Text errors = why_invalid(judged)) entry.end("failed", *errors);
  if (errors_.empty()) errors_ = judged.findings;
  return entry.is_open();
}

void Searcher::score_family(Entry& member) {
  if (score(member)) return;
  for (Entry* entry : having(&Variant::family, member.variant->family))
    entry->end(member.status.c_str(), member.reason);
}

// The first and the last line of a family are its extremes: all threads and one, a graph and none.
void Searcher::screen_family_leads() {
  for (const std::string& family : groups(&Variant::family)) {
    const Entries all = having(&Variant::family, family);
    for (const Entry* extreme : {all.front(), all.back()}) {
      if (const Entry& first = *lead_of(all[0]->variant->line);
          first.brief && first.is_open() && typical_ms(*first.brief->timing) > long_run_ms &&
          !is_scored(goal_.key) && is_behind(cost(first), best_cost(everyone()), worth_a_heat))
        break;
      const Entries line = having(&Variant::line, extreme->variant->line);
      // It goes down from the lead to a batch that fits into the memory and the limits.
      for (Entry* entry = lead_of(extreme->variant->line); entry >= line.front(); --entry) {
        screen(*entry);
        if (entry->is_open() || entry == line.front()) break;
      }
    }
  }
}

void Searcher::drop_slow_families() {
  Entries leads;
  for (const std::string& name : groups(&Variant::family)) {
    const Entries all = having(&Variant::family, name);
    // The first line is the likeliest to be best, even if its timing says otherwise.
    leads.push_back(lead_of(all[0]->variant->line));
    leads.push_back(std::ranges::min(
        all, {}, [&](const Entry* entry) { return entry->is_open() ? cost(*entry) : INFINITY; }));
  }
  hold_heats(leads);
  std::vector<std::pair<double, Entries>> families;
  for (const std::string& name : groups(&Variant::family)) {
    const Entries all = having(&Variant::family, name);
    families.emplace_back(best_cost(all), all);
  }
  std::ranges::stable_sort(families, {}, [](const auto& family) { return family.first; });
  double best = INFINITY;
  bool has_exact = false;
  for (const auto& [unscored_cost, all] : families) {
    const auto end_all = [&](const char* how, const std::string& why) {
      for (Entry* entry : all) entry->end(how, why);
    };
    const auto* lead =
        find_where(all, [](const Entry* entry) { return entry->brief && entry->is_open(); });
    if (lead == nullptr) {
      const Entry& tried = **find_where(all, [](const Entry* entry) { return !entry->is_open(); });
      end_all("dropped", fmt::format("{} {}", tried.variant->name, tried.status));
      continue;
    }
    const bool loses = !is_scored(goal_.key) && is_behind(unscored_cost, best, clear_loser);
    // A slow family may still be on the front, until a faster one has the original's quality.
    if (!(loses && has_exact)) score_family(**lead);
    if (const Record* scored = score_of(**lead); scored != nullptr && (*lead)->is_open())
      has_exact |= scored->fidelity && scored->fidelity->cosine > 0.9999;
    if (loses) end_all("dropped", "its runtime and precision are clearly behind");
    best = std::min(best, best_cost(all));
  }
}

// A slow spell only ever adds time, so each keeps its best.
void Searcher::hold_heats(const Entries& all) {
  for (int heat = 1; heat < heats; ++heat) {
    const double best = best_cost(all);
    const double factor = heat == 1 ? worth_a_heat : clear_loser;
    Entries near = all;
    std::erase_if(near, [&](const Entry* entry) {
      return !entry->is_open() || !entry->brief || is_behind(cost(*entry), best, factor);
    });
    if (near.size() < 2 || is_scored(goal_.key)) return;
    for (Entry* entry : near) {
      if (entry->heats > heat) continue;
      Attempt attempt = bench_.screen(*entry->variant, entry->heats++);
      const double before = cost(*entry);
      if (attempt.record) std::swap(entry->brief, attempt.record);
      if (attempt.record && cost(*entry) > before) std::swap(entry->brief, attempt.record);
    }
  }
}

// The screening goes outwards from the lead, each way until a batch size is clearly worse than the
// line's best.
void Searcher::screen_batches(const Entries& line, const Entries& best_line) {
  const auto lead = index_in(line, lead_of(line[0]->variant->line));
  const auto is_timed = [](const Entry* entry) { return entry->is_open() && entry->brief; };
  for (const ptrdiff_t step : {1, -1}) {
    bool worsens = false;
    for (ptrdiff_t at = lead + step; at >= 0 && at < std::ssize(line); at += step) {
      if (worsens) line[at]->end("dropped", "a batch size nearer to the best is already behind");
      if (line[at - step]->status == "dropped" && line.size() == best_line.size() &&
          !is_timed(best_line[at]))
        line[at]->end("dropped", line[at - step]->reason);
      // Each size may need compiling, so the best line tells first what it would gain.
      if (line != best_line && line.size() == best_line.size() && !line[at]->brief &&
          is_timed(line[lead]) && is_timed(best_line[lead]) && is_timed(best_line[at])) {
        const double likely = cost(*line[lead]) * cost(*best_line[at]) / cost(*best_line[lead]);
        if (is_behind(likely, best_cost(best_line), finalist_margin))
          line[at]->end("dropped", "at this batch size it would likely be behind");
      }
      screen(*line[at]);
      worsens |= line[at]->is_open() && is_behind(cost(*line[at]), best_cost(line), clear_loser);
    }
  }
}

void Searcher::screen_lines() {
  std::vector<std::pair<double, Entries>> lines;
  for (const std::string& name : groups(&Variant::line)) screen(*lead_of(name));
  hold_heats(everyone());
  for (const std::string& name : groups(&Variant::line)) {
    const Entries line = having(&Variant::line, name);
    lines.emplace_back(best_cost(line), line);
  }
  std::ranges::stable_sort(lines, {}, [](const auto& line) { return line.first; });
  for (const auto& [own, line] : lines) {
    if (!std::isinf(own) && is_behind(own, lines[0].first, clear_loser)) {
      for (Entry* entry : line) entry->end("dropped", "these settings are clearly behind");
    }
    screen_batches(line, lines[0].second);
  }
  hold_heats(everyone());
}

// If all of the finalists miss a limit, the next best get their turn.
void Searcher::hold_finals() {
  while (!winner()) {
    Entries waiting;
    for (Entry& entry : entries_) {
      if (entry.is_open() && entry.brief && entry.rounds.empty()) waiting.push_back(&entry);
    }
    if (waiting.empty()) return;
    std::map<const Entry*, std::pair<double, Number>> ranks;
    for (const Entry* entry : waiting)
      ranks[entry] = {cost(*entry), typical_ms(*entry->brief->timing)};
    std::ranges::stable_sort(waiting, {}, [&](const Entry* entry) { return ranks[entry]; });
    const double best = ranks[waiting[0]].first;
    std::erase_if(waiting, [&](const Entry* entry) {
      return is_behind(ranks[entry].first, best, finalist_margin);
    });
    waiting.resize(std::min(waiting.size(), most_finalists));
    const auto* unscored =
        find_in(waiting, nullptr, [&](const Entry* entry) { return score_of(*entry); });
    if (unscored != nullptr) {
      score_family(**unscored);
      continue;
    }
    measure_by_turns(waiting, true);
    // What is handed over has been scored itself, and not only a sibling at another batch size.
    while (winner() && !score(entries_[*winner()])) {
    }
  }
}

void Searcher::measure_by_turns(Entries entries, bool drops_early) {
  std::optional<size_t> leader;
  for (int round = 0; round < rounds_; ++round) {
    // The order alternates, so that none always runs on a device that another has warmed.
    for (size_t turn = 0; turn < entries.size(); ++turn) {
      Entry& entry = *entries[round % 2 == 0 ? turn : entries.size() - 1 - turn];
      if (!entry.is_open()) continue;
      Attempt attempt =
          bench_.measure(*entry.variant, round, typical_ms(*entry.brief->timing).value());
      if (attempt.record) entry.rounds.push_back(std::move(*attempt.record));
      if (!attempt.failure.empty()) entry.end("failed", attempt.failure);
      judge(entry);
    }
    // Only one that has met its limits so far can put another out.
    Entries sound = entries;
    std::erase_if(sound, [&](const Entry* entry) { return !missed_limits(*entry).empty(); });
    const double best = drops_early && round > 0 ? best_cost(sound) : INFINITY;
    std::erase_if(entries,
                  [&](const Entry* entry) { return is_behind(cost(*entry), best, round_margin); });
    // After most of the rounds, the rest are only for a lead that is changing hands.
    const bool keeps_lead = std::exchange(leader, winner()) == winner() && leader;
    if (drops_early && 2 * (round + 1) > rounds_ && keeps_lead &&
        missed_limits(entries_[*leader]).empty())
      return;
  }
}

// A limit must hold in most of the rounds.
void Searcher::judge(Entry& entry) {
  for (const auto& [limit, misses] : missed_limits(entry)) {
    if (2 * std::ssize(misses) >= rounds_) entry.end("missed", describe_miss(misses.back()));
  }
  if (!entry.rounds.empty() && std::isinf(cost(entry)))
    entry.end("failed", fmt::format("its result has no {}", goal_.key));
}

void Searcher::race() {
  // When the time for exploring is up, what has been seen still goes to the finals.
  for (const auto phase : {&Searcher::screen_family_leads, &Searcher::drop_slow_families,
                           &Searcher::screen_lines, &Searcher::hold_finals}) {
    try {
      if (!out_of_time_ || phase == &Searcher::hold_finals) (this->*phase)();
    } catch (const OutOfTime&) {
      out_of_time_ = true;
    }
  }
}

void Searcher::exhaust() {
  exhaustive_ = true;
  Entries all;
  try {
    for (Entry& entry : entries_) {
      screen(entry);
      if (const Record* scored = score_of(entry); scored != nullptr && entry.is_open())
        entry.score = *scored;
      if (entry.is_open()) score(entry);
      all.push_back(&entry);
    }
  } catch (const OutOfTime&) {
    out_of_time_ = true;
  }
  try {
    measure_by_turns(all, false);
  } catch (const OutOfTime&) {
    out_of_time_ = true;
  }
}

}  // namespace headroom
