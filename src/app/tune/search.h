// Decides what to measure next, and who won. It knows no runtime. docs/guides/tuning.md gives the
// method.
#pragma once

#include "app/tune/variant.h"
#include "record/record.h"

namespace headroom {

struct Attempt {
  std::optional<Record> record;
  // If there is no record.
  std::string failure = {};
};

// Thrown by a Bench whose budget has no room for more.
struct OutOfTime {};

class Bench {
 public:
  virtual ~Bench() = default;
  // A brief timing, with no quality.
  virtual Attempt screen(const Variant& variant, int heat) = 0;
  // The quality and the fidelity, with no timing.
  virtual Attempt score(const Variant& variant) = 0;
  // A full timing, each round in a fresh process.
  virtual Attempt measure(const Variant& variant, int round, double expected_ms) = 0;
};

class Searcher {
 public:
  Searcher(const std::vector<Variant>& variants, Goal goal, Bench& bench, int rounds);

  void race();
  // Every variant gets a finalist's treatment.
  void exhaust();

  // These may be asked at any time, such as after Ctrl-C.
  Search summary() const;
  std::optional<size_t> winner() const;
  // The winner's middle round, with its quality and fidelity.
  Record winning_record() const;
  // The errors of the first candidate that was put out as invalid.
  const std::vector<Finding>& errors() const { return errors_; }

 private:
  struct Entry {
    const Variant* variant = nullptr;
    // The best of its brief timings, and how many it has had.
    std::optional<Record> brief = {};
    int heats = 0;
    // Its own, which a finalist gets. The others go by their family's.
    std::optional<Record> score = {};
    std::vector<Record> rounds = {};
    // Empty while it is in the race.
    std::string status = {};
    std::string reason = {};

    void end(const char* how, std::string why);
    bool is_open() const { return status.empty(); }
  };
  using Entries = std::vector<Entry*>;

  Entries everyone();
  Entries having(std::string Variant::* group, const std::string& name);
  std::vector<std::string> groups(std::string Variant::* group) const;
  Entry* lead_of(const std::string& line);
  const Record* score_of(const Entry& entry) const;
  Record whole(const Entry& entry, const Record& timed) const;
  Number value(const Entry& entry, const Record& timed) const;
  // The lower the better, whichever way the goal points. Infinite if it is unknown.
  double cost(const Entry& entry) const;
  double best_cost(const Entries& entries) const;
  bool is_behind(double cost, double best, double factor) const;

  void screen(Entry& entry);
  bool score(Entry& entry);
  void score_family(Entry& member);
  void screen_family_leads();
  void weed_families();
  void hold_heats(const Entries& all);
  void screen_batches(const Entries& line, const Entries& best_line);
  void screen_lines();
  void hold_finals();
  void measure_by_turns(Entries entries, bool drops_early);
  std::map<std::string, std::vector<RequirementResult>> missed_limits(const Entry& entry) const;
  void judge(Entry& entry);

  Goal goal_;
  Bench& bench_;
  int rounds_;
  std::vector<Entry> entries_;
  std::map<std::string, Record> family_scores_;
  std::vector<Finding> errors_;
  bool exhaustive_ = false;
  bool out_of_time_ = false;
};

}  // namespace headroom
