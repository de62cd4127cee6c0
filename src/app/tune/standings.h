// Keeps what a search has measured of each variant, and tells from that who leads.
#pragma once

#include "app/tune/variant.h"
#include "record/record.h"

namespace headroom {

// Tells whether a key's value comes from scoring, and not from timing.
bool is_scored(const std::string& key);
// Returns the typical latency of the graph or the pipeline, if the key is of a latency that is at
// least as long. A median above that key's limit then settles the matter.
Number latency_below(const std::string& key, const Record& timed);

// The public functions may be called at any time, such as after Ctrl-C.
class Standings {
 public:
  // The variants must outlive the standings.
  Standings(const std::vector<Variant>& variants, Goal goal);

  Search summary() const;
  std::optional<size_t> winner() const;
  // Returns the winner's middle round, with its quality and fidelity.
  Record winning_record() const;

 protected:
  struct Entry {
    const Variant* variant = nullptr;
    // This is the best of its brief timings, of which it has had `heats`.
    std::optional<Record> brief = {};
    int heats = 0;
    // A finalist is scored itself, and the others go by their family's score.
    std::optional<Record> score = {};
    std::vector<Record> rounds = {};
    // This is empty while the variant may still win.
    std::string status = {};
    std::string reason = {};

    void end(const char* how, std::string why);
    bool is_open() const { return status.empty(); }
  };
  using Entries = std::vector<Entry*>;

  Entries everyone();
  Entries having(std::string Variant::* group, const std::string& name);
  Texts groups(std::string Variant::* group) const;
  const Record* score_of(const Entry& entry) const;
  // A lower cost is better, whichever way the goal points. An unknown one is infinite.
  double cost(const Entry& entry) const;
  double best_cost(const Entries& entries) const;
  // Returns, for each limit on timing, a miss for each round that had one.
  std::map<std::string, std::vector<RequirementResult>> missed_limits(const Entry& entry) const;

  Goal goal_;
  std::vector<Entry> entries_;
  std::map<std::string, Record> family_scores_;
  bool exhaustive_ = false;
  bool out_of_time_ = false;

 private:
  Record whole(const Entry& entry, const Record& timed) const;
  Number value(const Entry& entry, const Record& timed) const;
};

// Marks those that no other beats in latency, throughput, quality and energy at once. One that
// failed, or whose quality is unknown, is not among them. Energy and the pipeline's figures count
// where both have them.
void mark_front(std::vector<Candidate>& candidates);

}  // namespace headroom
