// Decides what to measure next. It knows no runtime. docs/guides/tuning.md gives the
// method.
#pragma once

#include "app/tune/standings.h"

namespace headroom {

struct Attempt {
  std::optional<Record> record;
  // This says why there is no record, if there is none.
  std::string failure = {};
};

// A Bench throws this when its budget has no room for more.
struct OutOfTime {};

class Bench {
 public:
  virtual ~Bench() = default;
  // Times the variant briefly, and does not score it.
  virtual Attempt screen(const Variant& variant, int heat) = 0;
  // Finds the variant's quality and fidelity, and does not time it.
  virtual Attempt score(const Variant& variant) = 0;
  // Times the variant briefly, and each node of its graph too.
  virtual Attempt time_nodes(const Variant& variant) = 0;
  // Times one round in full, in a fresh process.
  virtual Attempt measure(const Variant& variant, int round, double expected_ms) = 0;
};

class Searcher : public Standings {
 public:
  Searcher(const std::vector<Variant>& variants, Goal goal, Bench& bench, int rounds)
      : Standings(variants, std::move(goal)), bench_(bench), rounds_(rounds) {}

  // Drops variants as soon as brief timings show that they cannot win, and measures the rest in
  // full.
  void race();
  // Measures every variant in full.
  void exhaust();

  // Returns the errors of the first candidate that was put out as invalid.
  const std::vector<Finding>& errors() const { return errors_; }

 private:
  Entry* lead_of(const std::string& line);
  bool is_behind(double cost, double best, double factor) const;

  void screen(Entry& entry);
  bool score(Entry& entry);
  void score_family(Entry& member);
  void screen_family_leads();
  void drop_slow_families();
  void hold_heats(const Entries& all);
  void screen_batches(const Entries& line, const Entries& best_line);
  void screen_lines();
  void hold_finals();
  void measure_by_turns(Entries entries, bool drops_early);
  void judge(Entry& entry);

  Bench& bench_;
  int rounds_;
  std::vector<Finding> errors_;
};

}  // namespace headroom
