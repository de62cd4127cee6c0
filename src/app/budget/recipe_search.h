// Searches for the fastest recipe that loses no more quality than a budget allows. It knows no
// runtime. docs/guides/quality-budget.md gives the method.
#pragma once

#include <deque>

#include "app/tune/search.h"

namespace headroom {

class RecipeSearch {
 public:
  // A trial is one recipe, with what has been measured of it.
  struct Trial {
    Variant variant;
    std::vector<Record> timings = {};
    // This is on the search's samples.
    std::optional<Record> score = {};
    // These are empty while the recipe may still win.
    std::string status = {};
    std::string reason = {};

    // Returns the latency that the goal is about, which is infinite if it is not known.
    double latency_ms(const Goal& goal) const;
    Number drop() const { return score && score->fidelity ? score->fidelity->drop : Number(); }
  };

  // `floats` are the recipes with no quantization, the fastest first and the exact one last.
  // `quantized` are the default recipes of each format. All score the search's samples.
  RecipeSearch(std::vector<Variant> floats, std::vector<Variant> quantized, Goal goal,
               double max_drop, Bench& bench, Progress& progress);

  // Explores until the bench's time is up, and then times the leaders in full.
  void run();
  // Scores the leader on the samples that the search has not seen. If it is over the budget there,
  // a float model wins. Returns the winner's score.
  Record confirm();

  const Trial* winner() const { return winner_; }
  // It may be called at any time, such as after Ctrl-C.
  Search summary() const;

 private:
  Trial& measure(Variant variant);
  Trial& try_recipe(const Trial& from, const std::string& label, const Json& changes,
                    const Texts& kept = {});
  void judge(Trial& trial);
  bool is_accepted(const Trial& trial) const;
  bool can_lead(const Trial& trial) const;

  void explore(const Variant& format);
  Trial& without_slow_layers(Trial& usual);
  Trial& best_calibration(Trial& usual);
  void keep_fewest_layers(const Trial& from);
  void hold_finals();
  // Returns the Record of a timing with the times of the graph's nodes.
  std::optional<Record> profile(const Variant& variant);
  const Trial* closest() const;

  std::vector<Variant> floats_;
  std::vector<Variant> quantized_;
  Goal goal_;
  Bench& bench_;
  Progress& progress_;
  std::deque<Trial> trials_;
  Trial* baseline_ = nullptr;
  Trial* winner_ = nullptr;
  std::optional<Record> baseline_profile_;
  QualityBudget budget_;
  bool out_of_time_ = false;
};

// Returns the last optimizer that sets a precision, which holds the recipe.
Parameters& recipe_of(Scenario& scenario);
// Returns the variant as it scores the samples that the search has not seen.
Variant on_final_samples(Variant variant);

}  // namespace headroom
